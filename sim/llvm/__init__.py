"""A typed builder of LLVM IR, and its compilation to native code."""
