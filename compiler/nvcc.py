"""nvcc's flags. They come in more forms than argparse takes, so they are read first, and the rest is left to it."""

import re
import shlex
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from meshcc.compiler.frontend.architectures import parse_targets
from meshcc.compiler.frontend.clang import DEFAULT_STANDARD, Language, SourceFlags
from meshcc.compiler.frontend.default_stream import PER_THREAD_MACRO
from meshcc.compiler.frontend.float_mode import FloatMode
from meshcc.sim.support.errors import UsageError
from meshcc.sim.support.files import read_text

LINKER_MARK = "\0"  # prefixes an argument for the linker, so that argparse keeps it in order among the files
_MIN_STANDARD = 14
_MAX_OPTION_FILES = 100

# A flag's names, with one dash or two, are the same flag. These cannot change what a valid program computes.
_IGNORED_WITH_VALUE = """
    Xnvlink nvlink-options Xfatbin Xarchive archive-options maxrregcount cudart cudadevrt diag-suppress diag-warn
    diag-error t threads split-compile keep-dir target-dir target-directory ftemplate-backtrace-limit
    static-global-template-stub device-entity-has-hidden-visibility compress-mode brief-diagnostics Xptxas
    ptxas-options
""".split()  # noqa: SIM905
_IGNORED = """
    w disable-warnings m64 pg profile lineinfo generate-line-info restrict expt-extended-lambda extended-lambda keep
    save-temps res-usage resource-usage src-in-ptx source-in-ptx dlto dlink-time-opt extra-device-vectorization
    allow-unsupported-compiler no-compress display-error-number link display_error_number objdir-as-tempdir
    forward-unknown-to-host-linker no-host-device-initializer-list
""".split()  # noqa: SIM905
# The options of nvcc's internal tools that change arithmetic or the language.
_SEMANTIC_TOOL_OPTION = re.compile(r"(?<![\w-])--?(fmad|ftz|prec[-_](div|sqrt)|fast-math|(un)?signed_chars)\b")
_WARNING_KINDS = re.compile(
    r"(all-warnings|cross-execution-space-call|reorder|default-stream-launch|deprecated-declarations"
    r"|missing-launch-bounds|ext-lambda-captures-this|,)+"
)
_GPU_OUTPUT_FLAGS = ("ptx", "cubin", "fatbin", "optix-ir")
_HOST_FLAG = re.compile(
    r"-(f[\w-].*|m(arch|tune|cmodel|avx|sse|fma|no-|popcnt).*|pthread|pedantic.*|pipe|ansi|ggdb.*|g\d|rdynamic|static-lib.*)"
)
_LANGUAGES = {"cu": Language.CUDA, "cuda": Language.CUDA, "c++": Language.CXX, "c": Language.C, "none": None}


@dataclass
class NvccFlags:
    rest: list[str] = field(default_factory=list[str])  # for argparse
    macros: list[str] = field(default_factory=list[str])
    directories: list[str] = field(default_factory=list[str])
    system_directories: list[str] = field(default_factory=list[str])
    includes: list[str] = field(default_factory=list[str])
    host: list[str] = field(default_factory=list[str])
    dependencies: list[str] = field(default_factory=list[str])  # the flags of the -M family
    standard: int = DEFAULT_STANDARD
    language: Language | None = None
    relocatable: bool = False
    fast_math: bool = False
    float_options: dict[str, bool] = field(default_factory=dict[str, bool])  # these override `fast_math`
    architecture: str | None = None
    codes: list[str] = field(default_factory=list[str])
    gencodes: list[str] = field(default_factory=list[str])
    cuda_macros: list[str] = field(default_factory=list[str])
    per_thread_stream: bool = False
    device_debug: bool = False  # -G, under which nvcc contracts nothing
    optimizes_device: bool = False  # --dopt, which overrides that
    debug: bool = False
    host_compiler: str = ""
    output_directory: str = ""
    forwards_unknown: bool = False
    shared: bool = False

    @property
    def source_flags(self) -> SourceFlags:
        float_mode = FloatMode(
            flushes_subnormals=self.float_options.get("ftz", self.fast_math),
            approximates_division=self.fast_math and not self.float_options.get("prec-div", False),
        )
        stream_macros = [f"-D{PER_THREAD_MACRO}=1"] if self.per_thread_stream else []
        rdc_macros = ["__CUDACC_RDC__"] if self.relocatable else []
        return SourceFlags(
            macros=(*stream_macros, *self.macros),
            directories=tuple(self.directories),
            system_directories=tuple(self.system_directories),
            includes=tuple(self.includes),
            host=tuple(self.host),
            standard=self.standard,
            language=self.language,
            relocatable=self.relocatable,
            fused=self.float_options.get("fmad", True) and (self.optimizes_device or not self.device_debug),
            float_mode=float_mode,
            targets=parse_targets(self.architecture, self.codes, self.gencodes),
            cuda_macros=(*self.cuda_macros, *rdc_macros),
            debug=self.debug,
            host_compiler=self.host_compiler,
        )


def _parse_boolean(flag: str, value: str) -> bool:
    if value not in ("true", "false"):
        raise UsageError(f"{flag} must be true or false, not '{value}'")
    return value == "true"


def _split_shell_words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        raise UsageError(f"a quote is not closed in: {text}") from None


def _split_host_flags(value: str) -> list[str]:
    """Commas separate the flags of -Xcompiler, but not the parts of a -Wl."""
    parts: list[str] = []
    for escaped in _split_shell_words(value):
        word = escaped.replace("\\,", ",")
        if word.startswith("-Wl,"):
            parts.append(word)
        else:
            parts += filter(None, word.split(","))
    return parts


class _NvccFlagParser:
    def __init__(self, words: Sequence[str], own_with_value: Sequence[str]) -> None:
        self.flags = NvccFlags()
        self.pending = deque(words)
        self.own_with_value = own_with_value
        self.option_files = 0
        flags = self.flags
        with_value: dict[str, Callable[[str], object]] = {
            "D define-macro": lambda value: flags.macros.append(f"-D{value}"),
            "U undefine-macro": lambda value: flags.macros.append(f"-U{value}"),
            "I include-path": lambda value: flags.directories.extend(dict.fromkeys((value, *value.split(",")))),
            "isystem system-include": lambda value: flags.system_directories.extend(value.split(",")),
            "include pre-include": lambda value: flags.includes.extend(value.split(",")),
            "L library-path": lambda value: self._add_linker_flags(
                *(f"-L{directory}" for directory in value.split(","))
            ),
            "l library": lambda value: self._add_linker_flags(*(f"-l{name}" for name in value.split(","))),
            "Xlinker linker-options": lambda value: self._add_linker_flags(
                *(f"-Wl,{word}" for word in _split_shell_words(value))
            ),
            "Xcompiler compiler-options": self._add_host_flags,
            "MF dependency-output": lambda value: flags.dependencies.extend(("-MF", value)),
            "MT dependency-target-name": lambda value: flags.dependencies.extend(("-MT", value)),
            "std": self._set_standard,
            "x": self._set_language,
            "O optimize": self._set_level,
            "optf options-file": self._read_option_file,
            "ccbin compiler-bindir": lambda value: setattr(flags, "host_compiler", value),
            "odir output-directory": lambda value: setattr(flags, "output_directory", value),
            "rdc relocatable-device-code": lambda value: setattr(flags, "relocatable", _parse_boolean("-rdc", value)),
            **{name: partial(self._set_float_option, name) for name in ("fmad", "ftz", "prec-div", "prec-sqrt")},
            "arch gpu-architecture": lambda value: setattr(flags, "architecture", value),
            "code gpu-code": flags.codes.append,
            "gencode generate-code": flags.gencodes.append,
            "dopt": lambda _: setattr(flags, "optimizes_device", True),
            "default-stream": self._set_default_stream,
            "ftemplate-depth": lambda value: flags.host.append(f"-ftemplate-depth={value}"),
            "Xcicc Xcudafe": self._check_tool_options,
            " ".join(_IGNORED_WITH_VALUE): lambda _: None,
        }
        self.with_value = {name: action for names, action in with_value.items() for name in names.split()}

    def _add_linker_flags(self, *words: str) -> None:
        self.flags.rest += [LINKER_MARK + word for word in words]

    def _set_float_option(self, name: str, value: str) -> None:
        self.flags.float_options[name] = _parse_boolean(f"--{name}", value)

    def _set_default_stream(self, value: str) -> None:
        if value not in ("legacy", "null", "per-thread"):
            raise UsageError(f"--default-stream must be legacy, null or per-thread, not '{value}'")
        self.flags.per_thread_stream = value == "per-thread"

    def _check_tool_options(self, value: str) -> None:
        if match := _SEMANTIC_TOOL_OPTION.search(value):
            raise UsageError(
                f"{match[0]} is not supported after -Xcicc or -Xcudafe; "
                "use --fmad, --ftz, --prec-div, --use_fast_math or -Xcompiler -funsigned-char"
            )

    def _add_host_flags(self, value: str) -> None:
        """Macros and include directories apply to the device too."""
        words = deque(_split_host_flags(value))
        while words:
            word = words.popleft()
            if word in ("-D", "-U", "-I", "-isystem", "-include") and words:
                self.with_value[word[1:]](words.popleft())
            elif re.fullmatch(r"-[DUI].+", word):
                self.with_value[word[1]](word[2:])
            elif word.startswith("-std="):
                self._set_standard(word.removeprefix("-std="))
            else:
                self.flags.host.append(word)

    def _set_standard(self, value: str) -> None:
        """Standards of C are ignored."""
        if match := re.fullmatch(r"(?:c|gnu)\+\+(\w\w)", value):
            year = {"98": "03", "0x": "11", "1y": "14", "1z": "17", "2a": "20", "2b": "23"}.get(match[1], match[1])
            if year not in ("03", "11", "14", "17", "20", "23"):
                raise UsageError(f"there is no standard '{value}'")
            self.flags.standard = max(int(year), _MIN_STANDARD)

    def _set_language(self, value: str) -> None:
        if value not in _LANGUAGES:
            raise UsageError(f"-x must be cu, c++ or c, not '{value}'")
        self.flags.language = _LANGUAGES[value]

    def _set_level(self, value: str) -> None:
        if re.fullmatch("[2-9sgz]|fast", value):
            value = "2"
        self.flags.rest.append(f"-O{value}")

    def _read_option_file(self, value: str) -> None:
        self.option_files += 1
        if self.option_files > _MAX_OPTION_FILES:
            raise UsageError(f"the options file {value} includes itself")
        self.pending.extendleft(
            reversed([word for name in value.split(",") for word in _split_shell_words(read_text(name))])
        )

    def _parse_device_switch(self, name: str) -> bool:
        """Returns whether `name` is a switch that affects device code."""
        if name in ("dc", "device-c", "dw", "device-w"):
            self.flags.relocatable = name in ("dc", "device-c")
            self.flags.rest.append("-c")
        elif name in ("use_fast_math", "use-fast-math"):
            self.flags.fast_math = True
        elif name in ("G", "device-debug"):
            self.flags.device_debug = True
            self.flags.cuda_macros.append("__CUDACC_DEBUG__")
        elif name == "expt-relaxed-constexpr":  # clang always lets device code call a constexpr function
            self.flags.cuda_macros.append("__CUDACC_RELAXED_CONSTEXPR__")
        else:
            return False
        return True

    def _parse_switch(self, word: str, name: str) -> bool:
        """Handles a flag that has no value. Returns whether it was one of nvcc's."""
        dependency = {"generate-dependencies": "M", "generate-nonsystem-dependencies": "MM"}.get(name, name)
        if dependency in ("M", "MM", "MD", "MMD", "MP", "MG"):
            self.flags.dependencies.append(f"-{dependency}")
        elif name in ("g", "debug"):
            self.flags.debug = True
        elif name in ("forward-unknown-to-host-compiler", "forward-unknown-opts"):
            self.flags.forwards_unknown = True
        elif name == "shared":
            self.flags.shared = True
        elif name in _GPU_OUTPUT_FLAGS:
            raise UsageError(f"{word} is not supported: meshcc makes no code for a GPU; -S writes a PE's")
        elif word.startswith("-Wl,"):
            self._add_linker_flags(word)
        elif name == "Werror" and self.pending and _WARNING_KINDS.fullmatch(self.pending[0]):
            self.pending.popleft()
        elif _HOST_FLAG.fullmatch(word):
            self.flags.host.append(word)
        else:
            return self._parse_device_switch(name) or name in _IGNORED or name.startswith("W")
        return True

    def _parse_flag(self, word: str) -> None:
        name, equals, value = word.lstrip("-").partition("=")
        if word == "-O" and not (self.pending and self.pending[0].isdigit()):
            self._set_level("2")
        elif name in self.with_value:
            if not equals and not self.pending:
                raise UsageError(f"{word} needs a value")
            self.with_value[name](value if equals else self.pending.popleft())
        elif word in self.own_with_value and self.pending:
            self.flags.rest += [word, self.pending.popleft()]
        elif self._parse_switch(word, name):
            return
        elif re.fullmatch(r"-[DUILlO].+|-t\d+", word) and word != "-lib":
            self.with_value[word[1]](word[2:])
        elif word.startswith("-isystem"):
            self.with_value["isystem"](word.removeprefix("-isystem"))
        else:
            self.flags.rest.append(word)

    def parse_all(self) -> NvccFlags:
        while self.pending:
            word = self.pending.popleft()
            if word.startswith("-") and word != "-":
                self._parse_flag(word)
            else:
                self.flags.rest.append(word)
        return self.flags


def read_nvcc_flags(words: Sequence[str], own_with_value: Sequence[str]) -> NvccFlags:
    """`own_with_value` are meshcc's flags that take the next argument as their value."""
    return _NvccFlagParser(words, own_with_value).parse_all()
