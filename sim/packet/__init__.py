"""The packet engine: the JIT's PEs, on a dynamic network that is simulated word by word."""
