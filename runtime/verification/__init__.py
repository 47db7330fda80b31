"""`meshrun --verify-variants`: compares each launch with its unoptimized variant, and bisects a difference."""
