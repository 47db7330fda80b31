"""CUDA's error codes, and the exceptions that carry them."""

import contextlib
import sys
from enum import IntEnum

FAULT_STATUS = 3  # the exit status after a device fault


def warn(message: str) -> None:
    with contextlib.suppress(OSError):  # there is nowhere left to say so
        print(message, file=sys.stderr, flush=True)


class Code(IntEnum):
    """The numbers, names and strings are CUDA's, because programs test and print them."""

    text: str

    def __new__(cls, number: int, text: str = "") -> Code:
        member = int.__new__(cls, number)
        member._value_ = number
        member.text = text
        return member

    cudaSuccess = 0, "no error"
    cudaErrorInvalidValue = 1, "invalid argument"
    cudaErrorMemoryAllocation = 2, "out of memory"
    cudaErrorInitializationError = 3, "initialization error"
    cudaErrorInvalidConfiguration = 9, "invalid configuration argument"
    cudaErrorInvalidPitchValue = 12, "invalid pitch argument"
    cudaErrorInvalidSymbol = 13, "invalid device symbol"
    cudaErrorInvalidDevicePointer = 17, "invalid device pointer"
    cudaErrorInvalidTexture = 18, "invalid texture reference"
    cudaErrorInvalidChannelDescriptor = 20, "invalid channel descriptor"
    cudaErrorInvalidMemcpyDirection = 21, "invalid copy direction for memcpy"
    cudaErrorInvalidFilterSetting = 26, "linear filtering not supported for non-float type"
    cudaErrorInvalidNormSetting = 27, "read as normalized float not supported for data type"
    cudaErrorInsufficientDriver = 35, "CUDA driver version is insufficient for CUDA runtime version"
    cudaErrorInvalidDeviceFunction = 98, "invalid device function"
    cudaErrorNoDevice = 100, "no CUDA-capable device is detected"
    cudaErrorInvalidDevice = 101, "invalid device ordinal"
    cudaErrorUnsupportedLimit = 215, "limit is not supported on this architecture"
    cudaErrorOperatingSystem = 304, "OS call failed or operation not supported on this OS"
    cudaErrorInvalidResourceHandle = 400, "invalid resource handle"
    cudaErrorIllegalState = 401, "the operation cannot be performed in the present state"
    cudaErrorNotReady = 600, "device not ready"
    cudaErrorIllegalAddress = 700, "an illegal memory access was encountered"
    cudaErrorLaunchOutOfResources = 701, "too many resources requested for launch"
    cudaErrorLaunchTimeout = 702, "the launch timed out and was terminated"
    cudaErrorPeerAccessNotEnabled = 705, "peer access has not been enabled"
    cudaErrorHostMemoryAlreadyRegistered = 712, "part or all of the requested memory range is already mapped"
    cudaErrorHostMemoryNotRegistered = 713, "pointer does not correspond to a registered memory region"
    cudaErrorAssert = 710, "device-side assert triggered"
    cudaErrorHardwareStackError = 714, "hardware stack error"
    cudaErrorMisalignedAddress = 716, "misaligned address"
    cudaErrorInvalidPc = 718, "invalid program counter"
    cudaErrorLaunchFailure = 719, "unspecified launch failure"
    cudaErrorCooperativeLaunchTooLarge = 720, "too many blocks in cooperative launch"
    cudaErrorNotPermitted = 800, "operation not permitted"
    cudaErrorNotSupported = 801, "operation not supported"
    cudaErrorStreamCaptureUnsupported = 900, "operation not permitted when stream is capturing"
    cudaErrorStreamCaptureInvalidated = 901, "operation failed due to a previous error during capture"
    cudaErrorStreamCaptureMerge = 902, "operation would result in a merge of separate capture sequences"
    cudaErrorStreamCaptureUnmatched = 903, "capture was not ended in the same stream as it began"
    cudaErrorStreamCaptureUnjoined = 904, "capturing stream has unjoined work"
    cudaErrorStreamCaptureIsolation = 905, "dependency created on uncaptured work in another stream"
    cudaErrorStreamCaptureImplicit = 906, "operation would make the legacy stream depend on a capturing blocking stream"
    cudaErrorCapturedEvent = 907, "operation not permitted on an event last recorded in a capturing stream"
    cudaErrorStreamCaptureWrongThread = 908, "attempt to terminate a thread-local capture sequence from another thread"
    cudaErrorGraphExecUpdateFailure = (
        910,
        "the graph update was not performed because it included changes which violated constraints specific to "
        "instantiated graph update",
    )
    cudaErrorUnknown = 999, "unknown error"


class CudaError(RuntimeError):
    """A call that the device rejected. `code` is CUDA's error code."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code = code


class DeviceFault(CudaError):
    """A kernel faulted. As in CUDA, the error is sticky: every later call on the device raises it again."""
