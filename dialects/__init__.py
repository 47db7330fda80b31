"""The xDSL dialects: `mesh` for CUDA on a mesh, and `pe` for the ISA."""
