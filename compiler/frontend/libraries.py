"""meshcc's own cuBLAS and similar libraries, as archives in the toolkit's directory. Each is built on first use.

A library is a directory of compiler/library. Its `.cpp` files are its host code. Its `.cu` files hold kernel templates,
which are embedded in the archive as text: the runtime has an instance compiled when the host code asks for one.
"""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from meshcc.compiler.frontend import toolchain
from meshcc.compiler.frontend.toolkit import LIBRARY, Toolkit, find_toolkit
from meshcc.sim.support.cache import ensure_built
from meshcc.sim.support.options import count_available_cores

# Each library's directory, which also starts the names of its functions, and the names under which linkers look for it.
_LIBRARIES = {"cublas": ("cublas", "cublasLt"), "cufft": ("cufft",), "curand": ("curand",), "cusparse": ("cusparse",)}
_UNDEFINED = re.compile(rf"undefined (?:reference to `|symbol: )({'|'.join(_LIBRARIES)})[A-Z]")
_OWN_INCLUDE = re.compile(r'^#include "(.*)"', re.MULTILINE)
# A C program is linked without the C++ library, and maybe without that of mathematics.
_FLAGS = (
    "-std=c++20",
    "-O1",
    "-fPIC",
    "-w",
    "-fno-math-errno",
    "-fno-exceptions",
    "-fno-rtti",
    "-fno-threadsafe-statics",
)


def _list_with_includes(name: str) -> list[str]:
    """Returns the file `name` of compiler/library, and then those that it includes."""
    included = _OWN_INCLUDE.findall((LIBRARY / name).read_text())
    return list(dict.fromkeys([name, *(file for direct in included for file in _list_with_includes(direct))]))


def _generate_kernel_texts(library: str) -> str:
    """C++ that defines `NAME_cu` for each NAME.cu: the name and the text of each of its files, with a 0 after each."""
    definitions: list[str] = []
    for path in sorted((LIBRARY / library).glob("*.cu")):
        files = _list_with_includes(f"{library}/{path.name}")
        literals = " ".join(f'"{name}\\0" R"text({(LIBRARY / name).read_text()})text" "\\0"' for name in files)
        definitions.append(f"constexpr char {path.stem}_cu[] = {literals};\n")
    return "".join(definitions)


def _build_library(library: str, toolkit: Toolkit, scratch: Path) -> Path:
    (scratch / "kernels.inc").write_text(_generate_kernel_texts(library))
    headers = [*toolchain.find_toolchain().get_header_flags(cxx=True), "-I", LIBRARY, "-I", scratch]

    def compile_member(source: Path) -> Path:
        result = scratch / f"{source.stem}.o"
        toolchain.run_or_raise([*toolchain.get_clang_command(), *_FLAGS, *headers, "-c", source, "-o", result])
        return result

    with ThreadPoolExecutor(count_available_cores()) as pool:
        members = list(pool.map(compile_member, sorted((LIBRARY / library).glob("*.cpp"))))
    archive = scratch / "archive.a"
    toolchain.run_or_raise([*toolchain.get_zig_command("ar"), "rcs", archive, *members, toolkit.client])
    return archive


def _ensure_archive(library: str) -> Path:
    toolkit = find_toolkit()
    paths = [toolkit.libraries / f"lib{name}{kind}.a" for name in _LIBRARIES[library] for kind in ("", "_static")]

    def build_archives(scratch: Path) -> None:
        archive = _build_library(library, toolkit, scratch)
        for path in paths:
            archive.copy(path)

    ensure_built(toolkit.root / f"{library}.sha256", paths, build_archives)
    return paths[0]


def find_missing_archives(linker_messages: str) -> list[Path]:
    """Returns the archives of the libraries whose functions are undefined in `linker_messages`."""
    return [_ensure_archive(library) for library in sorted(set(_UNDEFINED.findall(linker_messages)))]


def ensure_complete_toolkit() -> Toolkit:
    """Returns the toolkit with every library built, for another linker."""
    for library in _LIBRARIES:
        _ensure_archive(library)
    return find_toolkit()
