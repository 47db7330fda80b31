"""Passes that make SSA form and variants, and simplify one thread's code."""
