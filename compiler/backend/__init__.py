"""From the `mesh` dialect to an image: instructions, registers, encoding, assembly, and the host's LLVM IR."""
