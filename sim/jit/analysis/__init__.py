"""Static analyses of PE code, and the tables that the generated code reads."""
