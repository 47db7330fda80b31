"""Global memory: its buffers, and which PE holds which of their bytes."""
