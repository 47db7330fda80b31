"""Runs an image's host program, and answers its CUDA calls."""
