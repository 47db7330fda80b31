"""Reads the PTX of an `asm` statement."""
