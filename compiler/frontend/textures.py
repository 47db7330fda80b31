"""The variables of texture and surface references."""

import re

# clang gives a reference no initial value, and every other variable in this address space one.
_VARIABLE = re.compile(r"addrspace\(1\) (?:externally_initialized )?global i64 undef")
_COPY = re.compile(r"call i64 @llvm\.nvvm\.texsurf\.handle\.internal\.p1\((ptr addrspace\(1\) [^()]+)\)")


def convert_references_to_constants(device_ir: str) -> str:
    """Makes each reference a `__constant__` variable that holds a handle."""
    if "global i64 undef" not in device_ir and "texsurf" not in device_ir:
        return device_ir
    with_values = _VARIABLE.sub("addrspace(1) externally_initialized constant i64 0", device_ir)
    return _COPY.sub(r"load i64, \1, align 8", with_values)
