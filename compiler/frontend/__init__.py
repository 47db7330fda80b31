"""From source files to a linked host program and the IR of the device. clang does the C++."""
