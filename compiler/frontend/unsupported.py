"""Names what meshcc leaves out, where clang or the linker would only say that a name or a header is missing."""

import re

_FEATURES = {
    r"(tex|surf)Cubemap\w*|cuda\w*Cubemap\w*": "cube maps",
    r"tex[123]D\w*(Lod|Grad)|cuda\w*Mipmapped\w*": "mipmaps",
    r"tex2Dgather": "gathers from textures",
    r"cudaGraph(?!ics)\w*|cuda\w+NodeParams|cudaMemsetParams": "graphs that are not made by stream capture",
    r"cudaGraphics\w*|cudaGL\w*|GL/.*|cuda_gl_interop\.h": "graphics interoperation",
    r"(cublas|CUBLAS)\w*(\.h)?": "this part of cuBLAS",
    r"(curand|CURAND)\w*(\.h)?": "this part of cuRAND",
    r"(cufft|CUFFT|cudaLibXt|cudaXt)\w*(\.h)?": "this part of cuFFT",
    r"(cusparse|CUSPARSE)\w*(\.h)?": "this part of cuSPARSE",
    r"cusolver\w*(\.h)?": "the cuSOLVER library",
    r"cudnn\w*(\.h)?": "the cuDNN library",
    r"nccl\w*(\.h)?": "the NCCL library",
    r"__nv_fp[46]\w+|cuda_fp[46]\.h": "floats of fewer than 8 bits",
    r"CU(device|context|module|function|result|stream)\w*|cu(Init|Ctx|Module|Launch|Mem|Device)\w*": "the driver API",
    r"nvrtc\w*(\.h)?": "run-time compilation (NVRTC)",
    r"cudaIpc\w+": "more than one device or process",
    r"__kmpc_\w+": "this part of OpenMP",
    r"nvtx3(/.*\.hpp)?": "the C++ interface of NVTX",
    r"this_cluster|cluster_group|__cluster_dims__": "clusters of blocks",
    r"this_multi_grid|multi_grid_group": "more than one device or process",
}
_LAUNCH_ON_DEVICE = r"(to __global__ function.* (in|from)|kernel launch from) __(global|device)__|cudaLaunchDevice"
_MISSING = r"(?:undeclared (?:identifier|function)|unknown type name|named) '([^']+)'|^'([^']+)' file not found"


def describe_unsupported_name(name: str) -> str | None:
    """Returns the message for a name or a header that belongs to an unsupported feature, and otherwise None."""
    for pattern, feature in _FEATURES.items():
        if re.fullmatch(pattern, name):
            return f"'{name}' is not supported: meshcc leaves out {feature}"
    return None


def improve_message(message: str, notes: list[str]) -> str:
    """Returns clang's `message`, or a more specific one."""
    full_text = " ".join((message, *notes))
    if re.search(_LAUNCH_ON_DEVICE, full_text):
        return "dynamic parallelism (a launch from device code) is not supported"
    call = re.search(r"(?:call to|initialization of) '(.*)'", message)
    if call and re.search(r"__host__ function from __(global|device)__", full_text):
        if re.match("cuda[A-Z]", call[1]):
            return (
                f"'{call[1]}' cannot be called from device code: meshcc leaves out dynamic parallelism and its runtime"
            )
        return f"'{call[1]}' is a host function, and cannot be called from device code"
    if "'experimental' in namespace 'nvcuda::wmma'" in message:
        return "'wmma::experimental' is not supported: meshcc leaves out matrices of fewer than 8 bits"
    missing = re.search(_MISSING, message)
    return (missing and describe_unsupported_name(missing[1] or missing[2])) or message
