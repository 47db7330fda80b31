"""Imports `asm` statements. Only a program that has one loads this."""
