// Each error code: its name, its number and its string. They are CUDA 13's, because programs test and print them.
#pragma once

#define __MESH_ERRORS(__F) \
    __F(cudaSuccess, 0, "no error") \
    __F(cudaErrorInvalidValue, 1, "invalid argument") \
    __F(cudaErrorMemoryAllocation, 2, "out of memory") \
    __F(cudaErrorInitializationError, 3, "initialization error") \
    __F(cudaErrorCudartUnloading, 4, "driver shutting down") \
    __F(cudaErrorProfilerDisabled, 5, "profiler disabled while using external profiling tool") \
    __F(cudaErrorProfilerNotInitialized, 6, "profiler not initialized: call cudaProfilerInitialize()") \
    __F(cudaErrorProfilerAlreadyStarted, 7, "profiler already started") \
    __F(cudaErrorProfilerAlreadyStopped, 8, "profiler already stopped") \
    __F(cudaErrorInvalidConfiguration, 9, "invalid configuration argument") \
    __F(cudaErrorInvalidPitchValue, 12, "invalid pitch argument") \
    __F(cudaErrorInvalidSymbol, 13, "invalid device symbol") \
    __F(cudaErrorInvalidHostPointer, 16, "invalid host pointer") \
    __F(cudaErrorInvalidDevicePointer, 17, "invalid device pointer") \
    __F(cudaErrorInvalidTexture, 18, "invalid texture reference") \
    __F(cudaErrorInvalidTextureBinding, 19, "texture is not bound to a pointer") \
    __F(cudaErrorInvalidChannelDescriptor, 20, "invalid channel descriptor") \
    __F(cudaErrorInvalidMemcpyDirection, 21, "invalid copy direction for memcpy") \
    __F(cudaErrorAddressOfConstant, 22, "invalid address of constant") \
    __F(cudaErrorTextureFetchFailed, 23, "fetch from texture failed") \
    __F(cudaErrorTextureNotBound, 24, "cannot fetch from a texture that is not bound") \
    __F(cudaErrorSynchronizationError, 25, "incorrect use of __syncthreads()") \
    __F(cudaErrorInvalidFilterSetting, 26, "linear filtering not supported for non-float type") \
    __F(cudaErrorInvalidNormSetting, 27, "read as normalized float not supported for data type") \
    __F(cudaErrorMixedDeviceExecution, 28, "device emulation mode and device execution mode cannot be mixed") \
    __F(cudaErrorNotYetImplemented, 31, "feature not yet implemented") \
    __F(cudaErrorMemoryValueTooLarge, 32, "memory size or pointer value too large to fit in 32 bit") \
    __F(cudaErrorStubLibrary, 34, "CUDA driver is a stub library") \
    __F(cudaErrorInsufficientDriver, 35, "CUDA driver version is insufficient for CUDA runtime version") \
    __F(cudaErrorCallRequiresNewerDriver, 36, "API call is not supported in the installed CUDA driver") \
    __F(cudaErrorInvalidSurface, 37, "invalid surface reference") \
    __F(cudaErrorDuplicateVariableName, 43, "duplicate global variable looked up by string name") \
    __F(cudaErrorDuplicateTextureName, 44, "duplicate texture looked up by string name") \
    __F(cudaErrorDuplicateSurfaceName, 45, "duplicate surface looked up by string name") \
    __F(cudaErrorDevicesUnavailable, 46, "CUDA-capable device(s) is/are busy or unavailable") \
    __F(cudaErrorIncompatibleDriverContext, 49, "incompatible driver context") \
    __F(cudaErrorMissingConfiguration, 52, "__global__ function call is not configured") \
    __F(cudaErrorPriorLaunchFailure, 53, "unspecified launch failure in prior launch") \
    __F(cudaErrorLaunchMaxDepthExceeded, 65, "launch would exceed maximum depth of nested launches") \
    __F(cudaErrorLaunchFileScopedTex, 66, "launch failed because kernel uses unsupported, file-scoped textures (texture objects are supported)") \
    __F(cudaErrorLaunchFileScopedSurf, 67, "launch failed because kernel uses unsupported, file-scoped surfaces (surface objects are supported)") \
    __F(cudaErrorSyncDepthExceeded, 68, "cudaDeviceSynchronize failed because caller's grid depth exceeds cudaLimitDevRuntimeSyncDepth") \
    __F(cudaErrorLaunchPendingCountExceeded, 69, "launch failed because launch would exceed cudaLimitDevRuntimePendingLaunchCount") \
    __F(cudaErrorInvalidDeviceFunction, 98, "invalid device function") \
    __F(cudaErrorNoDevice, 100, "no CUDA-capable device is detected") \
    __F(cudaErrorInvalidDevice, 101, "invalid device ordinal") \
    __F(cudaErrorDeviceNotLicensed, 102, "device doesn't have valid Grid license") \
    __F(cudaErrorSoftwareValidityNotEstablished, 103, "integrity checks failed") \
    __F(cudaErrorStartupFailure, 127, "startup failure in cuda runtime") \
    __F(cudaErrorInvalidKernelImage, 200, "device kernel image is invalid") \
    __F(cudaErrorDeviceUninitialized, 201, "invalid device context") \
    __F(cudaErrorMapBufferObjectFailed, 205, "mapping of buffer object failed") \
    __F(cudaErrorUnmapBufferObjectFailed, 206, "unmapping of buffer object failed") \
    __F(cudaErrorArrayIsMapped, 207, "array is mapped") \
    __F(cudaErrorAlreadyMapped, 208, "resource already mapped") \
    __F(cudaErrorNoKernelImageForDevice, 209, "no kernel image is available for execution on the device") \
    __F(cudaErrorAlreadyAcquired, 210, "resource already acquired") \
    __F(cudaErrorNotMapped, 211, "resource not mapped") \
    __F(cudaErrorNotMappedAsArray, 212, "resource not mapped as array") \
    __F(cudaErrorNotMappedAsPointer, 213, "resource not mapped as pointer") \
    __F(cudaErrorECCUncorrectable, 214, "uncorrectable ECC error encountered") \
    __F(cudaErrorUnsupportedLimit, 215, "limit is not supported on this architecture") \
    __F(cudaErrorDeviceAlreadyInUse, 216, "exclusive-thread device already in use by a different thread") \
    __F(cudaErrorPeerAccessUnsupported, 217, "peer access is not supported between these two devices") \
    __F(cudaErrorInvalidPtx, 218, "a PTX JIT compilation failed") \
    __F(cudaErrorInvalidGraphicsContext, 219, "invalid OpenGL or DirectX context") \
    __F(cudaErrorNvlinkUncorrectable, 220, "uncorrectable NVLink error detected during the execution") \
    __F(cudaErrorJitCompilerNotFound, 221, "PTX JIT compiler library not found") \
    __F(cudaErrorUnsupportedPtxVersion, 222, "the provided PTX was compiled with an unsupported toolchain.") \
    __F(cudaErrorJitCompilationDisabled, 223, "PTX JIT compilation was disabled") \
    __F(cudaErrorUnsupportedExecAffinity, 224, "the provided execution affinity is not supported") \
    __F(cudaErrorUnsupportedDevSideSync, 225, "the provided PTX contains unsupported call to cudaDeviceSynchronize") \
    __F(cudaErrorContained, 226, "Invalid access of peer GPU memory over nvlink or a hardware error") \
    __F(cudaErrorInvalidSource, 300, "device kernel image is invalid") \
    __F(cudaErrorFileNotFound, 301, "file not found") \
    __F(cudaErrorSharedObjectSymbolNotFound, 302, "shared object symbol not found") \
    __F(cudaErrorSharedObjectInitFailed, 303, "shared object initialization failed") \
    __F(cudaErrorOperatingSystem, 304, "OS call failed or operation not supported on this OS") \
    __F(cudaErrorInvalidResourceHandle, 400, "invalid resource handle") \
    __F(cudaErrorIllegalState, 401, "the operation cannot be performed in the present state") \
    __F(cudaErrorLossyQuery, 402, "attempted introspection would be semantically lossy") \
    __F(cudaErrorSymbolNotFound, 500, "named symbol not found") \
    __F(cudaErrorNotReady, 600, "device not ready") \
    __F(cudaErrorIllegalAddress, 700, "an illegal memory access was encountered") \
    __F(cudaErrorLaunchOutOfResources, 701, "too many resources requested for launch") \
    __F(cudaErrorLaunchTimeout, 702, "the launch timed out and was terminated") \
    __F(cudaErrorLaunchIncompatibleTexturing, 703, "launch uses incompatible texturing mode") \
    __F(cudaErrorPeerAccessAlreadyEnabled, 704, "peer access is already enabled") \
    __F(cudaErrorPeerAccessNotEnabled, 705, "peer access has not been enabled") \
    __F(cudaErrorSetOnActiveProcess, 708, "cannot set while device is active in this process") \
    __F(cudaErrorContextIsDestroyed, 709, "context is destroyed") \
    __F(cudaErrorAssert, 710, "device-side assert triggered") \
    __F(cudaErrorTooManyPeers, 711, "peer mapping resources exhausted") \
    __F(cudaErrorHostMemoryAlreadyRegistered, 712, "part or all of the requested memory range is already mapped") \
    __F(cudaErrorHostMemoryNotRegistered, 713, "pointer does not correspond to a registered memory region") \
    __F(cudaErrorHardwareStackError, 714, "hardware stack error") \
    __F(cudaErrorIllegalInstruction, 715, "an illegal instruction was encountered") \
    __F(cudaErrorMisalignedAddress, 716, "misaligned address") \
    __F(cudaErrorInvalidAddressSpace, 717, "operation not supported on global/shared address space") \
    __F(cudaErrorInvalidPc, 718, "invalid program counter") \
    __F(cudaErrorLaunchFailure, 719, "unspecified launch failure") \
    __F(cudaErrorCooperativeLaunchTooLarge, 720, "too many blocks in cooperative launch") \
    __F(cudaErrorTensorMemoryLeak, 721, "tensor memory not completely freed") \
    __F(cudaErrorNotPermitted, 800, "operation not permitted") \
    __F(cudaErrorNotSupported, 801, "operation not supported") \
    __F(cudaErrorSystemNotReady, 802, "system not yet initialized") \
    __F(cudaErrorSystemDriverMismatch, 803, "system has unsupported display driver / cuda driver combination") \
    __F(cudaErrorCompatNotSupportedOnDevice, 804, "forward compatibility was attempted on non supported HW") \
    __F(cudaErrorMpsConnectionFailed, 805, "MPS client failed to connect to the MPS control daemon or the MPS server") \
    __F(cudaErrorMpsRpcFailure, 806, "the remote procedural call between the MPS server and the MPS client failed") \
    __F(cudaErrorMpsServerNotReady, 807, "MPS server is not ready to accept new MPS client requests") \
    __F(cudaErrorMpsMaxClientsReached, 808, "the hardware resources required to create MPS client have been exhausted") \
    __F(cudaErrorMpsMaxConnectionsReached, 809, "the hardware resources required to support device connections have been exhausted") \
    __F(cudaErrorMpsClientTerminated, 810, "the MPS client has been terminated by the server") \
    __F(cudaErrorCdpNotSupported, 811, "is using CUDA Dynamic Parallelism, but the current configuration, like MPS, does not support it") \
    __F(cudaErrorCdpVersionMismatch, 812, "unsupported interaction between different versions of CUDA Dynamic Parallelism") \
    __F(cudaErrorStreamCaptureUnsupported, 900, "operation not permitted when stream is capturing") \
    __F(cudaErrorStreamCaptureInvalidated, 901, "operation failed due to a previous error during capture") \
    __F(cudaErrorStreamCaptureMerge, 902, "operation would result in a merge of separate capture sequences") \
    __F(cudaErrorStreamCaptureUnmatched, 903, "capture was not ended in the same stream as it began") \
    __F(cudaErrorStreamCaptureUnjoined, 904, "capturing stream has unjoined work") \
    __F(cudaErrorStreamCaptureIsolation, 905, "dependency created on uncaptured work in another stream") \
    __F(cudaErrorStreamCaptureImplicit, 906, "operation would make the legacy stream depend on a capturing blocking stream") \
    __F(cudaErrorCapturedEvent, 907, "operation not permitted on an event last recorded in a capturing stream") \
    __F(cudaErrorStreamCaptureWrongThread, 908, "attempt to terminate a thread-local capture sequence from another thread") \
    __F(cudaErrorTimeout, 909, "wait operation timed out") \
    __F(cudaErrorGraphExecUpdateFailure, 910, "the graph update was not performed because it included changes which violated constraints specific to instantiated graph update") \
    __F(cudaErrorExternalDevice, 911, "an async error has occured in external entity outside of CUDA") \
    __F(cudaErrorInvalidClusterSize, 912, "a kernel launch error has occurred due to cluster misconfiguration") \
    __F(cudaErrorFunctionNotLoaded, 913, "the function handle is not loaded when calling an API that requires a loaded function") \
    __F(cudaErrorInvalidResourceType, 914, "one or more resources passed in are not valid resource types for the operation") \
    __F(cudaErrorInvalidResourceConfiguration, 915, "one or more resources are insufficient or non-applicable for the operation") \
    __F(cudaErrorUnknown, 999, "unknown error") \
    __F(cudaErrorApiFailureBase, 10000, "api failure base")
