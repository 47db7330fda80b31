"""A GPU to compare with: its specification, and the lower bound that this gives a launch. No GPU is run."""
