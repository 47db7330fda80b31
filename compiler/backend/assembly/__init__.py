"""An image as text, and back, byte for byte.

A line is a label, an instruction or a directive. A directive is a record of the image as `key=value` pairs in JSON.
A comment starts with a semicolon. Without a `.machine`, the image is for the default one.
"""
