"""Shared arrays that only hold copies of global memory."""
