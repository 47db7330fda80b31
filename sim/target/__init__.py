"""The contract between the compiler and the simulator: ISA, machine description and image format."""
