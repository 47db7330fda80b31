"""Reads the LLVM IR that clang prints."""
