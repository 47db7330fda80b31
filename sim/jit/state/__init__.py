"""The memory layout that native code and Python share."""
