"""The accesses of a launch, and the placement of its blocks. The compiler and the runtime share this package."""
