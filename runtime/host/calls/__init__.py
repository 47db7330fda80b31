"""CUDA's runtime API. Each function here has the name and the parameters of a line of cuda_runtime_api.h."""

from meshcc.runtime.host.calls import (
    arrays,
    copies,
    device,
    graphs,
    hints,
    host_functions,
    kernels,
    libraries,
    memory,
    pools,
    streams,
    textures,
)

__all__ = [
    "arrays",
    "copies",
    "device",
    "graphs",
    "hints",
    "host_functions",
    "kernels",
    "libraries",
    "memory",
    "pools",
    "streams",
    "textures",
]
