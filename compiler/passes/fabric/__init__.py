"""Passes that place a block, lower its communication ops, and route their channels."""
