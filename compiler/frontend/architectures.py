"""The GPU architecture that `-arch`, `-code` and `-gencode` select. An architecture is a number: 86 for `sm_86`.

The mesh runs the same instructions for all of them. The choice sets `__CUDA_ARCH__` and the macros related to it, and
the compute capability that the runtime API reports.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from meshcc.sim.support.errors import UsageError

DEFAULT_ARCHITECTURE = 70  # as in include/meshcc/properties.h
_SECTION = "meshcc_architectures"  # library/architectures.h reads it
_NAME = re.compile(r"(?:sm|compute|lto)_([1-9]\d{1,2})([af]?)")
# `all` and `all-major` have the architectures of the CUDA release that meshcc reports.
_KEYWORDS = {
    "native": (80,),
    "all": (50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90),
    "all-major": (50, 60, 70, 80, 90),
}


@dataclass(frozen=True, order=True)
class Target:
    virtual: int = DEFAULT_ARCHITECTURE  # decides `__CUDA_ARCH__`
    real: int = DEFAULT_ARCHITECTURE  # the compute capability
    suffix: str = ""  # "a" for architecture-specific features, "f" for family-specific ones


def _split_list(text: str) -> list[str]:
    """A list may be in brackets or quotes."""
    return re.findall(r"""[^][,"'\\\s]+""", text)


def _parse_name(flag: str, name: str) -> tuple[int, str]:
    match = _NAME.fullmatch(name)
    if not match:
        raise UsageError(f"{flag}: '{name}' is not a GPU architecture, such as sm_80 or compute_80")
    return int(match[1]), match[2]


def _parse_target(flag: str, architecture: str, codes: Sequence[str]) -> Target:
    virtual, suffix = _parse_name(flag, architecture)
    reals = [_parse_name(flag, code)[0] for code in codes]
    if any(real < virtual for real in reals):
        raise UsageError(f"{flag}: the code sm_{min(reals)} is older than the architecture {architecture}")
    return Target(virtual, max(reals, default=virtual), suffix)


def _parse_gencode(specification: str) -> Target:
    match _split_list(specification.replace("=", "=,")):
        case ["arch=", architecture, "code=", *codes] | ["code=", *codes, "arch=", architecture] if codes:
            return _parse_target("-gencode", architecture, codes)
        case _:
            raise UsageError(f"-gencode must have the form arch=compute_80,code=sm_80, not '{specification}'")


def parse_targets(architecture: str | None, codes: Sequence[str], gencodes: Sequence[str]) -> tuple[Target, ...]:
    """Takes the values of `-arch`, `-code` and `-gencode`. The result is in ascending order."""
    targets = set(map(_parse_gencode, gencodes))
    code_names = _split_list(",".join(codes))
    if architecture in _KEYWORDS:
        targets.update(Target(number, number) for number in _KEYWORDS[architecture])
    elif architecture is not None:
        targets.add(_parse_target("-arch", architecture, code_names))
    else:
        targets.update(_parse_target("-code", name, ()) for name in code_names)
    return tuple(sorted(targets))


def select_target(targets: Sequence[Target]) -> Target:
    """Device code is compiled once, for the newest architecture."""
    return max(targets, default=Target())


def get_list_macro_flag(targets: Sequence[Target]) -> str:
    numbers = sorted({10 * target.virtual for target in targets or [Target()]})
    return f"-D__CUDA_ARCH_LIST__={','.join(map(str, numbers))}"


def get_device_macro_flags(target: Target) -> list[str]:
    number = 10 * target.virtual
    flags = ["-U__CUDA_ARCH__", f"-D__CUDA_ARCH__={number}"]
    if target.suffix:
        flags.append(f"-D__CUDA_ARCH_FAMILY_SPECIFIC__={number}")
    if target.suffix == "a":
        flags += [f"-D__CUDA_ARCH_SPECIFIC__={number}", f"-D__CUDA_ARCH_FEAT_SM{target.virtual}_ALL"]
    return flags


def generate_record_directives(target: Target, stubs: Iterable[str]) -> Iterator[str]:
    """Assembler directives that record `target` for a source file, and for each of its kernels by the host's stub."""
    yield f'.pushsection {_SECTION},"awR",%progbits'
    yield ".balign 8"
    for stub in ("0", *stubs):
        yield f".quad {stub}"
        yield f".long {target.virtual}, {target.real}"
    yield ".popsection"
