"""Translates PE code to LLVM IR."""
