// The runtime API for graphs that are made by capturing streams. cuda_runtime_api.h includes it, and defines its
// conventions.
#pragma once

typedef struct CUgraph_st *cudaGraph_t;
typedef struct CUgraphExec_st *cudaGraphExec_t;
typedef struct CUgraphNode_st *cudaGraphNode_t;
typedef struct cudaGraphEdgeData { unsigned char from_port, to_port, type, reserved[5]; } cudaGraphEdgeData;
typedef enum cudaStreamCaptureMode {
    cudaStreamCaptureModeGlobal, cudaStreamCaptureModeThreadLocal, cudaStreamCaptureModeRelaxed
} cudaStreamCaptureMode;
typedef enum cudaStreamCaptureStatus {
    cudaStreamCaptureStatusNone, cudaStreamCaptureStatusActive, cudaStreamCaptureStatusInvalidated
} cudaStreamCaptureStatus;
typedef enum cudaGraphExecUpdateResult {
    cudaGraphExecUpdateSuccess, cudaGraphExecUpdateError, cudaGraphExecUpdateErrorTopologyChanged,
    cudaGraphExecUpdateErrorNodeTypeChanged, cudaGraphExecUpdateErrorFunctionChanged,
    cudaGraphExecUpdateErrorParametersChanged, cudaGraphExecUpdateErrorNotSupported,
    cudaGraphExecUpdateErrorUnsupportedFunctionChange, cudaGraphExecUpdateErrorAttributesChanged
} cudaGraphExecUpdateResult;
typedef struct cudaGraphExecUpdateResultInfo {
    cudaGraphExecUpdateResult result;
    cudaGraphNode_t errorNode, errorFromNode;
} cudaGraphExecUpdateResultInfo;
enum cudaGraphInstantiateFlags {
    cudaGraphInstantiateFlagAutoFreeOnLaunch = 1, cudaGraphInstantiateFlagUseNodePriority = 8
};

__MESH_BEGIN_C
__MESH_REMOTE cudaStreamBeginCapture(cudaStream_t __stream,
                                     cudaStreamCaptureMode __mode __MESH_DEFAULT(cudaStreamCaptureModeGlobal));
__MESH_REMOTE cudaStreamEndCapture(cudaStream_t __stream, cudaGraph_t *__result);
__MESH_REMOTE cudaStreamIsCapturing(cudaStream_t __stream, cudaStreamCaptureStatus *__result);
__MESH_REMOTE cudaStreamGetCaptureInfo(cudaStream_t __stream, cudaStreamCaptureStatus *__status,
                                       unsigned long long *__id __MESH_DEFAULT(0),
                                       cudaGraph_t *__graph __MESH_DEFAULT(0),
                                       const cudaGraphNode_t **__dependencies __MESH_DEFAULT(0),
                                       size_t *__dependency_count __MESH_DEFAULT(0));
__MESH_REMOTE cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode *__mode);
__MESH_REMOTE cudaGraphCreate(cudaGraph_t *__result, unsigned __flags);
__MESH_REMOTE cudaGraphClone(cudaGraph_t *__result, cudaGraph_t __graph);
__MESH_REMOTE cudaGraphDestroy(cudaGraph_t __graph);
__MESH_REMOTE cudaGraphGetNodes(cudaGraph_t __graph, cudaGraphNode_t *__results, size_t *__count);
__MESH_REMOTE cudaGraphInstantiate(cudaGraphExec_t *__result, cudaGraph_t __graph,
                                   unsigned long long __flags __MESH_DEFAULT(0));
__MESH_REMOTE cudaGraphInstantiateWithFlags(cudaGraphExec_t *__result, cudaGraph_t __graph,
                                            unsigned long long __flags __MESH_DEFAULT(0));
__MESH_REMOTE cudaGraphExecUpdate(cudaGraphExec_t __executable, cudaGraph_t __graph,
                                  cudaGraphExecUpdateResultInfo *__result);
__MESH_REMOTE cudaGraphExecDestroy(cudaGraphExec_t __executable);
__MESH_REMOTE cudaGraphUpload(cudaGraphExec_t __executable, cudaStream_t __stream);
__MESH_REMOTE cudaGraphLaunch(cudaGraphExec_t __executable, cudaStream_t __stream);
__MESH_END_C

#ifdef __cplusplus
extern "C++" {
// The form of CUDA 13. Every captured edge has the default data, for which the result is null.
inline cudaError_t cudaStreamGetCaptureInfo(cudaStream_t __stream, cudaStreamCaptureStatus *__status,
                                            unsigned long long *__id, cudaGraph_t *__graph,
                                            const cudaGraphNode_t **__dependencies, const cudaGraphEdgeData **__edges,
                                            size_t *__dependency_count) {
    if (__edges) *__edges = 0;
    return cudaStreamGetCaptureInfo(__stream, __status, __id, __graph, __dependencies, __dependency_count);
}

// The forms that these had before CUDA 12.
inline cudaError_t cudaGraphInstantiate(cudaGraphExec_t *__result, cudaGraph_t __graph, cudaGraphNode_t *, char *,
                                        size_t) {
    return cudaGraphInstantiate(__result, __graph);
}
inline cudaError_t cudaGraphExecUpdate(cudaGraphExec_t __executable, cudaGraph_t __graph, cudaGraphNode_t *__node,
                                       cudaGraphExecUpdateResult *__result) {
    cudaGraphExecUpdateResultInfo __details = {cudaGraphExecUpdateError};
    cudaError_t __code = cudaGraphExecUpdate(__executable, __graph, &__details);
    if (__node) *__node = __details.errorNode;
    if (__result) *__result = __details.result;
    return __code;
}
}
#endif
