"""Makes host code use the device's address of each `__managed__` variable, which is known only at run time.

In the IR, every use of a variable `x` becomes a use of the external symbol `x.managed`. In the assembly, that symbol
then occurs only in loads from the global offset table and in address-sized data words. Each load is redirected to a
data word of the unit's own. Each data word gets an entry in a relocation table, which library/client.c applies before
`main`.

The runtime stores the device's address in the pointer `x.pointer` when the variable is registered. No symbol `x`
remains, so a file that declares it without `__managed__` does not link.
"""

import re
from collections.abc import Iterator

MANAGED_SECTION = "meshcc_managed"  # as in include/meshcc/base.h
POINTER_SUFFIX = ".pointer"

_RELOCATION_SECTION = "meshcc_relocations"  # as in library/client.c
_DECLARATION = re.compile(rf'^@([\w$.]+) = ([\w ]*)global .*, section "{MANAGED_SECTION}".*', re.MULTILINE)
_SYMBOL = re.compile(r"(?<![\w$.])([\w$.]+)\.managed\b")
_DATA_WORD = re.compile(r"\s*\.(quad|xword)\s")
_SECTION = re.compile(r"\s*(?:\.section\s+\"?([^\s,\"]+)|(\.text|\.data|\.bss)\s*$)")
_STRING = re.compile(r"\s*\.(ascii|asciz|file|incbin)\s")
# The operands that address an entry of the global offset table, on x86-64 and AArch64, with their replacements.
_GOT_OPERANDS = (
    (re.compile(r"([\w$.]+)\.managed@GOTPCREL"), r".L\1.address"),
    (re.compile(r":got:([\w$.]+)\.managed"), r".L\1.address"),
    (re.compile(r":got_lo12:([\w$.]+)\.managed"), r":lo12:.L\1.address"),
)


def find_managed_variables(ir: str) -> list[str]:
    return [match[1] for match in _DECLARATION.finditer(ir)]


def redirect_managed_uses(ir: str) -> str:
    names = set(find_managed_variables(ir))
    if not names:
        return ir

    def rename_use(match: re.Match[str]) -> str:
        return f"@{match[1]}.managed" if match[1] in names else match[0]

    def rewrite_line(line: str) -> str:
        if declaration := _DECLARATION.fullmatch(line):
            name = declaration[1]
            is_external = "external" in declaration[2].split()
            definition = "external global ptr" if is_external else f"{declaration[2]}global ptr null"
            return f"@{name}{POINTER_SUFFIX} = {definition}\n@{name}.managed = external global [0 x i8]"
        registration = re.search(r"@__cudaRegisterVar\([^@]*@([\w$.]+),", line)
        if registration and registration[1] in names:
            line = line.replace(f"@{registration[1]},", f"@{registration[1]}{POINTER_SUFFIX},", 1)
            return line.replace("@__cudaRegisterVar(", "@__mesh_register_managed(")
        return re.sub(r'"[^"]*"|@([\w$.]+)', rename_use, line)

    return "\n".join([*map(rewrite_line, ir.split("\n")), "declare void @__mesh_register_managed()\n"])


def _relocate_word(line: str, name: str, line_number: int) -> Iterator[str]:
    """The word keeps only its addend. The flag `?` puts the table's entry in the word's COMDAT group."""
    yield f".Lmanaged_word{line_number}:"
    yield _SYMBOL.sub("0", line)
    yield f'.pushsection {_RELOCATION_SECTION},"aw?",%progbits'
    yield ".p2align 3"
    yield f".quad .Lmanaged_word{line_number}, {name}{POINTER_SUFFIX}"
    yield ".popsection"


def relocate_managed_addresses(assembly: str, names: list[str]) -> str:
    """`assembly` is position-independent code from the result of `redirect_managed_uses`."""
    lines = [*assembly.split("\n"), ".data", ".p2align 3"]
    for name in names:
        lines += [f".L{name}.address:", f".quad {name}.managed"]
    output: list[str] = []
    section = ".text"
    for line_number, line in enumerate(lines):
        symbol = None if _STRING.match(line) else _SYMBOL.search(line)
        if switch := _SECTION.match(line):
            section = switch[1] or switch[2]
            output.append(line.replace(".data.rel.ro", ".data.meshcc", 1))  # it must stay writable after loading
        elif not symbol or symbol[1] not in names:
            output.append(line)
        elif not _DATA_WORD.match(line):
            for operand, replacement in _GOT_OPERANDS:
                line = operand.sub(replacement, line)
            output.append(line)
        elif section.startswith(".debug"):
            output.append(_SYMBOL.sub("0", line))
        elif section.startswith(".tdata"):  # the main thread has its copy already, so the link must fail
            output.append(line)
        else:
            output += _relocate_word(line, symbol[1], line_number)
    return "\n".join([*output, ""])
