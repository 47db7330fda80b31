"""Runs clang on one source file, for the device or for the host."""

import json
import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import partial
from pathlib import Path

from meshcc.compiler.frontend import toolchain
from meshcc.compiler.frontend.architectures import Target, get_device_macro_flags, get_list_macro_flag, select_target
from meshcc.compiler.frontend.constructors import find_rejected_variables, suppress_constructors
from meshcc.compiler.frontend.execution_spaces import (
    UNCHECKED_ON_DEVICE,
    UNCHECKED_ON_HOST,
    Annotation,
    Spaces,
    find_redeclarations,
    find_unchecked_callees,
    insert_annotations,
)
from meshcc.compiler.frontend.float_mode import FloatMode
from meshcc.compiler.frontend.messages import format_clang_errors, parse_diagnostics
from meshcc.compiler.frontend.percent_signs import LONE_PERCENT_ERROR, escape_percent_signs
from meshcc.compiler.frontend.sources import Sources
from meshcc.compiler.frontend.toolchain import INCLUDE, Toolchain, find_toolchain, is_toolkit_include
from meshcc.sim.support.errors import InputError

DEFAULT_STANDARD = 17
CUDA_RELEASE = (12, 0, 0)  # the version of nvcc that meshcc reports


class Language(Enum):
    CUDA = "cuda"
    CXX = "c++"
    C = "c"


@dataclass(frozen=True)
class SourceFlags:
    """How to compile a source file."""

    macros: tuple[str, ...] = ()  # -D and -U
    directories: tuple[str, ...] = ()  # -I
    system_directories: tuple[str, ...] = ()  # -isystem
    includes: tuple[str, ...] = ()  # -include
    host: tuple[str, ...] = ()  # -Xcompiler
    standard: int = DEFAULT_STANDARD
    language: Language | None = None  # -x
    relocatable: bool = False  # -dc
    fused: bool = True  # --fmad
    float_mode: FloatMode = field(default=FloatMode())
    targets: tuple[Target, ...] = ()  # -arch, -code and -gencode
    cuda_macros: tuple[str, ...] = ()  # those that other flags define in CUDA files
    debug: bool = False  # -g
    host_compiler: str = ""  # -ccbin

    @property
    def toolchain(self) -> Toolchain:
        return find_toolchain(self.host_compiler)

    @property
    def openmp(self) -> bool:
        return self.toolchain.has_openmp and any(flag.startswith("-fopenmp") for flag in self.host)

    def get_language(self, name: str) -> Language:
        suffix = Path(name).suffix
        if self.language:
            return self.language
        if suffix == ".c":
            return Language.C
        return Language.CXX if suffix.lower() in (".c", ".cc", ".cpp", ".cxx", ".c++") else Language.CUDA


# This also disables the warnings that clang treats as errors, where nvcc or g++ only warns. The one that stays enabled
# reports declarations of a function that differ in their execution spaces.
_DIAGNOSTICS = ("-Wno-everything", "-Wnvcc-compat", "-fno-caret-diagnostics", "-fno-diagnostics-fixit-info")
# If clang's messages match a pattern, it runs again with the flag.
_RETRY_FLAGS = {
    # nvcc checks a member access in a template when it instantiates the template.
    r"error: member access into incomplete type": "-fdelayed-template-parsing",
    # A `#pragma GCC diagnostic error` is meant for another compiler's warnings.
    r" \[-Werror,-W": "-w",
}
# Real programs have this undefined behavior and work under nvcc, so clang must not optimize on its absence.
_PERMISSIVE_FLAGS = ("-fno-strict-aliasing", "-fno-strict-return", "-fwrapv", "-fno-finite-loops")
_CUDA = (
    *("-nocudainc", "-nocudalib", f"--cuda-path={os.devnull}", "--cuda-gpu-arch=sm_70", "--cuda-feature=+ptx80"),
    *(
        "-Xclang",
        "-target-sdk-version=12.0",
        "-fdeclspec",
        "-D__CUDACC__",
        "-D__NVCC__",
        "-D__CUDACC_EXTENDED_LAMBDA__",
    ),
    *(
        f"-D__CUDACC_VER_{part}__={number}"
        for part, number in zip(("MAJOR", "MINOR", "BUILD"), CUDA_RELEASE, strict=True)
    ),
    *("-include", str(INCLUDE / "cuda_runtime.h")),
)
# No pass of LLVM runs on device code: the loop passes want loops as they were written, and an invalid access must still
# fault. -O1 only makes clang emit the bodies of all inline functions. Without -funroll-loops it would mark every loop
# as `#pragma unroll 1` does. Strict aliasing only makes it name the type of each copy, which shows the vectors.
DEVICE_IR = (
    *(
        "--cuda-device-only",
        "-S",
        "-emit-llvm",
        "-O1",
        "-funroll-loops",
        "-fno-builtin",
        "-ffp-contract=off",
        "-fno-discard-value-names",
    ),
    *("-fstrict-aliasing", "-Xclang", "-new-struct-path-tbaa"),
    *("-g", "--cuda-noopt-device-debug", "-Xclang", "-disable-llvm-passes", "-Xclang", "-disable-lifetime-markers"),
)
_HOST = ("-O2", "-ffp-contract=off", "-ftrivial-auto-var-init=zero", "-ftrivial-auto-var-init-max-size=1024")
# These change the language or the layout of types, on which the two sides must agree.
_HOST_FLAG_FOR_BOTH_SIDES = re.compile(
    r"-f(no-)?((un)?signed-char|short-enums|short-wchar|pack-struct(=\d+)?|ms-extensions|char8_t|operator-names"
    r"|(template-depth|constexpr-depth)[=-]\d+)"
)
_UNKNOWN_FLAG = re.compile(r"error: (?:unknown argument:?|unsupported option) '([^']+)'")
_BAD_BYTE_ORDER_MARK = re.compile(r"byte order mark detected in '(.*)', but")


def get_host_flags(language: Language, flags: SourceFlags) -> list[str]:
    """Line tables let the linker name the line of an undefined reference."""
    side = ["--cuda-host-only"] if language is Language.CUDA else []
    openmp = ["-fopenmp=libomp"] if flags.openmp else []
    user_flags = [flag for flag in flags.host if not flag.startswith(("-fopenmp", "-flto", "-W"))]
    return [*side, *_HOST, "-gdwarf-4", "-g" if flags.debug else "-gline-tables-only", *user_flags, *openmp, "-fPIC"]


def get_device_flags(flags: SourceFlags) -> list[str]:
    arguments = [*DEVICE_IR, *get_device_macro_flags(select_target(flags.targets))]
    arguments += filter(_HOST_FLAG_FOR_BOTH_SIDES.fullmatch, flags.host)
    if flags.float_mode != FloatMode():
        arguments.append("-D__MESH_RELAXED_FLOATS")
    if flags.relocatable:
        arguments.append("-fgpu-rdc")
    if flags.openmp:
        arguments.append("-D_OPENMP=202011")
    return arguments


def _get_common_flags(language: Language, flags: SourceFlags, standard: int) -> list[str]:
    arguments = [
        *toolchain.get_clang_command(),
        "-x",
        language.value,
        *_DIAGNOSTICS,
        *_PERMISSIVE_FLAGS,
        "-D__MESHCC__",
        "-fbracket-depth=256",
    ]
    arguments += ["-fdebug-compilation-dir=.", f"-fmacro-prefix-map={INCLUDE}=meshcc"]
    arguments += ["-std=gnu11", "-fcommon"] if language is Language.C else [f"-std=gnu++{standard}"]
    arguments += flags.toolchain.get_header_flags(cxx=language is not Language.C)
    if language is Language.CUDA:
        arguments += [*_CUDA, get_list_macro_flag(flags.targets), *(f"-D{macro}" for macro in flags.cuda_macros)]
    for flag, directories in (("-I", flags.directories), ("-isystem", flags.system_directories)):
        arguments += [
            word for directory in directories if not is_toolkit_include(directory) for word in (flag, directory)
        ]
    return [*arguments, *flags.macros, *(word for name in flags.includes for word in ("-include", name))]


def _write_overlay(overlays: dict[str, bytes], stem: Path) -> list[str]:
    """Returns the flags that make clang read the bytes in `overlays` for some files, under the files' own names."""
    entries: list[dict[str, str]] = []
    for number, (name, contents) in enumerate(overlays.items()):
        copy = Path(f"{stem}.{number}.txt")
        copy.write_bytes(contents)
        entries.append({"type": "file", "name": os.path.abspath(name), "external-contents": str(copy)})
    overlay = Path(f"{stem}.overlay")
    description = {"version": 0, "use-external-names": False, "roots": entries}
    overlay.write_text(json.dumps(description, ensure_ascii=False), "utf-8", "surrogateescape")
    return ["-vfsoverlay", str(overlay)] if entries else []


class _ClangInvocation:
    """Runs clang, and again if a header or a declaration needs converting, or a flag is known only to g++."""

    def __init__(self, name: str, flags: SourceFlags, step: Sequence[str], output: Path, sources: Sources) -> None:
        self.name = name
        self.flags = flags
        self.output = output
        self.sources = sources
        self.step = list(step)
        self.files = [name]
        self._rewritten: dict[str, bytes] = {}
        self._has_merged_spaces = False
        self._unchecked_call = UNCHECKED_ON_DEVICE if "--cuda-device-only" in step else UNCHECKED_ON_HOST

    def _collect_overlays(self) -> dict[str, bytes]:
        converted = {name: text for name in self.files if (text := self.sources.get_overlay(name)) is not None}
        return converted | self._rewritten

    def _get_text(self, name: str) -> bytes:
        """Returns what clang reads for one of the program's files."""
        changed = self._rewritten.get(name) or self.sources.get_overlay(name)
        return changed or self.sources.get_text(name).encode(errors="surrogateescape")

    def _rewrite_file(self, file: str, rewrite: Callable[[bytes], bytes]) -> bool:
        """Returns whether `rewrite` changed `file`. A file that is not the program's stays as it is."""
        name = next((name for name in self.files if os.path.normpath(name) == os.path.normpath(file)), None)
        if name is None or (rewritten := rewrite(self._get_text(name))) == self._get_text(name):
            return False
        self._rewritten[name] = rewritten
        return True

    def _annotate(self, annotations: Iterable[Annotation]) -> bool:
        by_file: dict[str, list[Annotation]] = defaultdict(list)
        for annotation in annotations:
            by_file[os.path.normpath(annotation.name_location.file)].append(annotation)
        changes = [
            self._rewrite_file(file, partial(insert_annotations, annotations=own)) for file, own in by_file.items()
        ]
        return any(changes)

    def _rewrite_rejected(self, messages: str, merged_spaces: Spaces | None) -> bool:
        """Makes one kind of change, since that invalidates the columns of `messages`. Returns whether it made any."""
        diagnostics = parse_diagnostics(messages)
        if not diagnostics:
            return False
        texts = {os.path.normpath(name): self._get_text(name) for name in self.files}
        if merged_spaces and self._annotate(find_redeclarations(diagnostics, merged_spaces, texts)):
            self._has_merged_spaces = True
            return True
        if self._annotate(find_unchecked_callees(diagnostics, self._unchecked_call)):
            return True
        rejected = find_rejected_variables(messages).items()
        changes = [
            self._rewrite_file(file, partial(suppress_constructors, locations=locations))
            for file, locations in rejected
        ]
        if LONE_PERCENT_ERROR in messages:  # the statement may be in a macro of any file
            changes += [self._rewrite_file(name, escape_percent_signs) for name in self.files]
        return any(changes)

    def _find_retry_flags(self, messages: str) -> list[str]:
        # The callees that are left are in the system's headers, which cannot be annotated.
        patterns = _RETRY_FLAGS | {self._unchecked_call: "-fgpu-defer-diag"}
        return [flag for pattern, flag in patterns.items() if flag not in self.step and re.search(pattern, messages)]

    def _record_headers(self, listing: Path, messages: str) -> None:
        listed = listing.read_text("utf-8", "surrogateescape").splitlines() if listing.exists() else []
        headers = [os.path.normpath(path) for path in (*listed, *_BAD_BYTE_ORDER_MARK.findall(messages))]
        own = [path for path in headers if not self.flags.toolchain.is_system_header(path) and os.path.isfile(path)]
        self.files = list(dict.fromkeys((*self.files, *own)))

    def _get_input_arguments(self) -> list[str]:
        """clang needs its input on disk, even under an overlay. A text that is only in memory is passed as a copy."""
        if os.path.exists(self.name):
            return [os.path.join(".", self.name) if self.name[0] in "-@" else self.name]
        copy = Path(f"{self.output}.source")
        renaming = f"#line 1 {json.dumps(self.name, ensure_ascii=False)}\n"
        copy.write_bytes(os.fsencode(renaming) + self._collect_overlays().get(self.name, b""))
        return ["-iquote", os.path.dirname(self.name) or ".", str(copy)]

    def _run_until_stable(self, standard: int, merged_spaces: Spaces | None) -> str | None:
        listing = Path(f"{self.output}.headers")
        self._rewritten.clear()
        while True:
            overlays = self._collect_overlays()
            command = _get_common_flags(self.flags.get_language(self.name), self.flags, standard)
            command += ["-Xclang", "-header-include-file", "-Xclang", str(listing)]
            if not {"-MM", "-MMD"} & set(self.step):  # it would add the headers of -isystem to their lists too
                command += ["-Xclang", "-sys-header-deps"]
            if self._rewritten:  # so that one more run finds all other declarations to change
                command.append("-ferror-limit=0")
            command += [*_write_overlay(overlays, self.output), *self.step, "-o", str(self.output)]
            result = toolchain.run_tool([*command, *self._get_input_arguments()])
            self._record_headers(listing, result.stderr)
            unknown = [flag for flag in _UNKNOWN_FLAG.findall(result.stderr) if flag in self.step]
            for flag in unknown:
                print(f"meshcc: warning: the host compiler is clang, which has no {flag}", file=sys.stderr)
                self.step = [word for word in self.step if word != flag]
            # If a header has to be converted, the columns are those of a text that is about to change.
            if unknown or self._collect_overlays() != overlays or self._rewrite_rejected(result.stderr, merged_spaces):
                continue
            if not result.returncode:
                return None
            retry_flags = self._find_retry_flags(result.stderr)
            if not retry_flags:
                return result.stderr
            self.step += retry_flags

    def run(self, standard: int) -> str | None:
        """Returns clang's messages if it fails.

        A function whose declarations differ is for both sides. If that fails, its body may be valid only on the device,
        or the declarations may be overloads of clang's dialect.
        """
        failures: list[str] = []
        for merged_spaces in (Spaces.HOST_AND_DEVICE, Spaces.DEVICE, None):
            messages = self._run_until_stable(standard, merged_spaces)
            if messages is None or not self._has_merged_spaces:
                return messages
            failures.append(messages)
        return min(failures, key=lambda messages: messages.count("error: "))


def run_clang(name: str, flags: SourceFlags, step: Sequence[str], output: Path, sources: Sources) -> list[str]:
    """Writes `output`, and temporary files beside it. Returns the program's own files that clang read."""
    invocation = _ClangInvocation(name, flags, step, output, sources)
    messages = invocation.run(flags.standard)
    # Thrust and CUB need C++17, and many Makefiles that use them ask for an older standard.
    if messages is not None and (flags.standard >= DEFAULT_STANDARD or invocation.run(DEFAULT_STANDARD) is not None):
        raise InputError(
            format_clang_errors(messages, name, {file: sources.get_text(file) for file in invocation.files})
        )
    return invocation.files
