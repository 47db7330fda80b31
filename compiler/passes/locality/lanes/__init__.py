"""Communication between the lanes of a warp that no explicit synchronization orders."""
