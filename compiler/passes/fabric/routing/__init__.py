"""Routes, colors, TDM phases and slots for static channels."""
