"""Block placement and buffer layouts for each launch."""
