"""The changes that the host's side of a CUDA file needs between clang's LLVM IR and an object."""

import re
from collections.abc import Collection, Iterable

from meshcc.compiler.frontend.managed_variables import POINTER_SUFFIX, redirect_managed_uses

KEY_PLACEHOLDER = "meshcc-unit-name"  # clang embeds this as the unit's "fat binary"

_SHADOW = re.compile(r"@(?:__cudaRegisterVar|__mesh_register_managed)\([^@]*@([\w$.]+),")
_SHADOW_SIZE = re.compile(r"@__cudaRegisterVar\([^@]*@([\w$.]+),.* i64 (\d+),")
_MAX_SHADOW_BYTES = 4 << 20


def format_module_asm(lines: Iterable[str]) -> str:
    """Returns the assembler directives `lines` as `module asm` lines."""
    escaped = (re.sub(r'["\\]', lambda match: f"\\{ord(match[0]):02X}", line) for line in lines)
    return "".join(f'module asm "{line}"\n' for line in escaped)


def _export_shadows(ir: str, exported: Collection[str]) -> str:
    """clang keeps the host's shadow of a device variable private. A weak alias lets other files name it too."""
    names = {name for name in _SHADOW.findall(ir) if name.removesuffix(POINTER_SUFFIX) in exported}

    def rename(match: re.Match[str]) -> str:
        return f"@{match[1]}.shadow" if match[1] in names else match[0]

    aliases = "".join(f"@{name} = weak alias i8, ptr @{name}.shadow\n" for name in sorted(names))
    return re.sub(r'"[^"]*"|@([\w$.]+)', rename, ir) + aliases if names else ir


def _truncate_shadows(ir: str) -> str:
    """Only the address of a shadow has a meaning, and the small code model limits all static data to 2 GiB."""
    for name, size in _SHADOW_SIZE.findall(ir):
        if int(size) > _MAX_SHADOW_BYTES:
            definition = re.compile(rf"^(@{re.escape(name)} = [\w ]*?)(?:global|constant) .*", re.MULTILINE)
            ir = definition.sub(rf"\1global [{_MAX_SHADOW_BYTES} x i8] zeroinitializer, align 256", ir)
    return ir


def finish_host_ir(ir: str, key: str, exported: Collection[str]) -> str:
    """`key` names the unit to the runtime. Other files may use the device variables in `exported`."""
    assert len(key) == len(KEY_PLACEHOLDER)
    ir = ir.replace(f'c"{KEY_PLACEHOLDER}', f'c"{key}')
    # Kernels are registered before any constructor of the program can launch one.
    ir = ir.replace("i32 65535, ptr @__cuda_module_ctor,", "i32 102, ptr @__cuda_module_ctor,")
    return _export_shadows(_truncate_shadows(redirect_managed_uses(ir)), exported)
