"""`--default-stream per-thread`: makes stream 0 mean `cudaStreamPerThread` in one file's calls of the runtime API.

Each function that takes a stream gets a wrapper in the host's LLVM IR. Calls without a stream parameter, such as
`cudaMemcpy`, stay in the legacy stream, which waits for the per-thread streams too.
"""

import functools
import re
from collections.abc import Sequence

from meshcc.compiler.frontend.toolchain import INCLUDE

PER_THREAD_MACRO = "CUDA_API_PER_THREAD_DEFAULT_STREAM"
_PER_THREAD_HANDLE = 2  # `cudaStreamPerThread`
_API_FUNCTION = re.compile(r"^__MESH_(?:REMOTE|LOCAL cudaError_t) (\w+)\(([^;]*)\);", re.MULTILINE)
_STREAM_PARAMETER = re.compile(r"\s*(__MESH_STREAM|cudaStream_t \w)")
_DECLARATION = re.compile(r"^declare [^@]*i32 @(\w+)\((.*)\)[^)\n]*$", re.MULTILINE)


def has_per_thread_stream(macro_flags: Sequence[str]) -> bool:
    return any(flag.partition("=")[0] == f"-D{PER_THREAD_MACRO}" for flag in macro_flags)


@functools.cache
def _get_stream_indices() -> dict[str, int]:
    """Returns the index of each function's stream parameter. It counts from the end, since the ABI may split a
    preceding struct.
    """
    indices: dict[str, int] = {}
    for header in (INCLUDE / "cuda_runtime_api.h", *INCLUDE.glob("meshcc/*_api.h")):
        for name, parameter_list in _API_FUNCTION.findall(header.read_text()):
            parameters = parameter_list.split(",")
            for index, parameter in enumerate(parameters):
                if _STREAM_PARAMETER.match(parameter):
                    indices[name] = index - len(parameters)
    return indices


def _build_wrapper(name: str, parameter_types: list[str]) -> str:
    parameters = [f"{parameter_type} %p{index}" for index, parameter_type in enumerate(parameter_types)]
    index = _get_stream_indices()[name] + len(parameters)
    arguments = [*parameters[:index], "ptr %stream", *parameters[index + 1 :]]
    return f"""
define internal i32 @{name}.per_thread({", ".join(parameters)}) {{
  %is_default = icmp eq ptr %p{index}, null
  %stream = select i1 %is_default, ptr inttoptr (i64 {_PER_THREAD_HANDLE} to ptr), ptr %p{index}
  %status = call i32 @{name}({", ".join(arguments)})
  ret i32 %status
}}
"""


def redirect_default_stream(host_ir: str) -> str:
    declared = {name: types for name, types in _DECLARATION.findall(host_ir) if name in _get_stream_indices()}

    def redirect_use(match: re.Match[str]) -> str:
        return f"@{match[1]}.per_thread" if match[1] in declared else match[0]

    redirected = re.sub(r'^declare .*|"[^"]*"|@([\w$.]+)', redirect_use, host_ir, flags=re.MULTILINE)
    return redirected + "".join(_build_wrapper(name, types.split(", ")) for name, types in declared.items())
