"""Format 1 to 2: the host program, which was LLVM IR, becomes a native executable.

The IR imports 17 `__mesh_*` functions. format1_calls.c defines them over the client library, and `meshcc` links both.
"""

import re
import sys
from pathlib import Path
from typing import Any

from meshcc.sim.support.cache import compute_compiler_digest, get_or_compute
from meshcc.sim.support.errors import InputError
from meshcc.sim.support.processes import create_temporary_directory, run_tool
from meshcc.sim.target.records import RecordError
from meshcc.sim.target.sections import EXECUTABLE, Sections, decode_section, encode_section, unpack_sections

_CALLS = Path(__file__).with_name("format1_calls.c")
_TARGET = re.compile(r"^target .*", re.MULTILINE)
_VARIABLE_DECLARATION = re.compile(r'^@"device\.([^"]*)" = external global i8$', re.MULTILINE)
_FUNCTION = re.compile(r"^(define [^\n]*\n\{\nb0:\n)(.*?^\})", re.MULTILINE | re.DOTALL)


def _load_variable_addresses(ir: str, names: list[str]) -> str:
    """The address of a device variable was a link-time constant. Each function now loads it from a table."""

    def rewrite_function(function: re.Match[str]) -> str:
        header, body = function.groups()
        for index, name in enumerate(names):
            if f'@"device.{name}"' in body:
                entry = f"getelementptr (ptr, ptr @__mesh_variable_addresses, i64 {index})"
                header += f"  %variable.{index} = load ptr, ptr {entry}\n"
                body = body.replace(f'@"device.{name}"', f"%variable.{index}")
        return header + body

    return _FUNCTION.sub(rewrite_function, ir) + "\n@__mesh_variable_addresses = external global ptr\n"


def _generate_tables(machine: dict[str, Any], kernels: list[Any], variable_sizes: list[int]) -> str:
    """Returns the C definitions that format1_calls.c includes. Each table ends with an empty entry."""
    lines = [f"enum {{ WIDTH = {machine.get('width', 750):d}, HEIGHT = {machine.get('height', 994):d} }};"]
    lines += [f"static char shadow_{index}[PAGES({size:d})] PAGE_ALIGNED;" for index, size in enumerate(variable_sizes)]
    lines.append("static const struct variable variables[] = {")
    lines += [f'{{"variable{index}", shadow_{index}, {size:d}}},' for index, size in enumerate(variable_sizes)]
    lines += ["{0}};", "static const struct kernel kernels[] = {"]
    for index, kernel in enumerate(kernels):
        offsets = [f"{parameter['offset']:d}" for parameter in kernel.get("parameters", [])]
        lines.append(f'{{"kernel{index}", {len(offsets)}, (const int[]){{{", ".join(offsets) or 0}}}}},')
    return "\n".join([*lines, "{0}};\n"])


def _link_host_program(ir: str, tables: str) -> bytes:
    with create_temporary_directory() as directory:
        (directory / "host.ll").write_text(_TARGET.sub("", ir))
        (directory / "format1_tables.inc").write_text(tables)
        python = sys.executable, "-P", "-m"
        host_object = directory / "host.o"
        run_tool([*python, "ziglang", "clang", "-O2", "-fPIC", "-w", "-c", directory / "host.ll", "-o", host_object])
        image = run_tool([*python, "meshcc.compiler", host_object, _CALLS, "-I", directory, "-o", "-"])
    return unpack_sections(image).sections[EXECUTABLE]


def migrate_sections(sections: Sections) -> Sections:
    if b"HOST" not in sections:
        return sections
    migrated = dict(sections)
    ir = decode_section(migrated.pop(b"HOST"))
    kernels: list[Any] = decode_section(sections[b"KERN"]) if b"KERN" in sections else []
    data: list[Any] = decode_section(sections[b"DATA"]) if b"DATA" in sections else []
    sizes = {global_variable["name"]: global_variable["size"] for global_variable in data}
    variables = _VARIABLE_DECLARATION.findall(ir)
    ir = _load_variable_addresses(ir, variables)
    tables = _generate_tables(decode_section(sections[b"MACH"]), kernels, [sizes[name] for name in variables])
    key = compute_compiler_digest() + (tables + ir).encode()
    try:
        migrated[EXECUTABLE] = get_or_compute(key, lambda: _link_host_program(ir, tables))
    except InputError as error:
        raise RecordError(f"cannot convert its host program from format 1:\n{error}") from None

    # The host program could dereference any device variable, as it now can a managed one.
    bindings = [{"symbol": f":variable{index}", "name": name, "managed": True} for index, name in enumerate(variables)]
    bindings += [{"symbol": f":kernel{index}", "name": kernel["name"]} for index, kernel in enumerate(kernels)]
    migrated[b"BIND"] = encode_section(bindings)
    return migrated
