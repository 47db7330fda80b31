"""The algorithms that implement each communication op, on static channels and on the dynamic network."""
