"""Finds the launches in a host program's optimized LLVM IR, and those of their block shapes that are constants.

The shapes only choose what is compiled ahead of time. A launch that is missed here gets its variant when it runs.
"""

import re

from meshcc.sim.target.placement import Shape
from meshcc.sim.target.records import Record

_SYMBOL = r'@("[^"]*"|[-\w$.]+)'
_STUB = re.compile(r'@("[^"]*__device_stub__[^"]*"|[-\w$.]*__device_stub__[-\w$.]*)')
_STRING = re.compile(rf'^{_SYMBOL} = .* c"(.*)\\00"', re.MULTILINE)
_REGISTRATION = re.compile(rf"@__cudaRegisterFunction\([^@]*{_SYMBOL}, [^@]*{_SYMBOL}")
# A dim3 is passed as x and y in one word, and z in another. The grid's comes first.
_BLOCK = re.compile(r"i64 [^,]+, i32 [^,]+, i64 (?:noundef )?(\d+), i32 (?:noundef )?(\d+),")
_NON_LAUNCH_USE = re.compile(r"@(cudaFunc|cudaOccupancy|__mesh_suggest_block|__cudaRegisterFunction)")


class Launch(Record, frozen=True):
    stub: str  # the host's function for the kernel
    block: Shape | None = None


def find_kernel_stubs(ir: str) -> list[tuple[str, str]]:
    """Returns each stub that `ir` defines, with the kernel's own symbol."""
    strings = dict(_STRING.findall(ir))
    return [(stub, strings[name]) for stub, name in _REGISTRATION.findall(ir) if name in strings]


def _parse_block_shape(call: str) -> Shape | None:
    match = _BLOCK.search(call)
    return (int(match[1]) & 0xFFFFFFFF, int(match[1]) >> 32, int(match[2])) if match else None


def find_launches(ir: str) -> list[Launch]:
    """`<<<...>>>` pushes its configuration and then calls the stub, which may be inlined. Any other use of a stub's
    address counts as a launch of unknown shape."""
    found: dict[Launch, None] = {}
    pushed: list[Shape | None] = []
    in_stub = False
    for line in ir.splitlines():
        if line.startswith(("define", "declare", "$", "!", "}")):
            in_stub = line.startswith("define") and "__device_stub__" in line.partition("(")[0]
            pushed.clear()
        elif "@__cudaPushCallConfiguration(" in line:
            pushed.append(_parse_block_shape(line))
        elif not in_stub and not _NON_LAUNCH_USE.search(line):
            for stub in _STUB.findall(line):
                is_call = f"@{stub}(" in line
                is_launch = re.search(r"@cudaLaunch\w*Kernel\(", line)
                block = _parse_block_shape(line) if is_launch else None
                if block is None and (is_call or is_launch) and pushed:
                    block = pushed.pop()
                found[Launch(stub, block)] = None
    return list(found)
