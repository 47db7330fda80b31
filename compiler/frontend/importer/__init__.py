"""Turns the LLVM IR of all of a program's units into one module of `func`, `arith`, `cf` and `mesh`."""
