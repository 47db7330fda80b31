"""Turns shared memory into values that threads own and communicate."""
