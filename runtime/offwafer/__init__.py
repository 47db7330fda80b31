"""Off-wafer memory. It backs every buffer, whose bytes are paged to their owner PEs when launches need them.

The bytes stay in flat host memory, so this package determines only costs.
"""
