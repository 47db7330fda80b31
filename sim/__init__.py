"""Executes one launch: the reference interpreter, the JIT engine, fabric timing and counters."""
