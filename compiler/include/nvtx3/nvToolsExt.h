// NVTX marks and ranges. They do nothing, as when no profiler is attached.
#pragma once
#include <stddef.h>
#include <stdint.h>

#define NVTX_VERSION 3
#define NVTX_NO_PUSH_POP_TRACKING (-2)
#define NVTX_EVENT_ATTRIB_STRUCT_SIZE ((uint16_t)sizeof(nvtxEventAttributes_t))

typedef uint64_t nvtxRangeId_t;
typedef struct nvtxDomainRegistration_st *nvtxDomainHandle_t;
typedef struct nvtxStringRegistration_st *nvtxStringHandle_t;
typedef enum nvtxColorType_t { NVTX_COLOR_UNKNOWN, NVTX_COLOR_ARGB } nvtxColorType_t;
typedef enum nvtxMessageType_t {
    NVTX_MESSAGE_UNKNOWN, NVTX_MESSAGE_TYPE_ASCII, NVTX_MESSAGE_TYPE_UNICODE, NVTX_MESSAGE_TYPE_REGISTERED
} nvtxMessageType_t;
typedef enum nvtxPayloadType_t {
    NVTX_PAYLOAD_UNKNOWN, NVTX_PAYLOAD_TYPE_UNSIGNED_INT64, NVTX_PAYLOAD_TYPE_INT64, NVTX_PAYLOAD_TYPE_DOUBLE,
    NVTX_PAYLOAD_TYPE_UNSIGNED_INT32, NVTX_PAYLOAD_TYPE_INT32, NVTX_PAYLOAD_TYPE_FLOAT
} nvtxPayloadType_t;
typedef union nvtxMessageValue_t { const char *ascii; const wchar_t *unicode; nvtxStringHandle_t registered; } nvtxMessageValue_t;
typedef struct nvtxEventAttributes_v2 {
    uint16_t version, size;
    uint32_t category;
    int32_t colorType;
    uint32_t color;
    int32_t payloadType, reserved0;
    union { uint64_t ullValue; int64_t llValue; double dValue; uint32_t uiValue; int32_t iValue; float fValue; } payload;
    int32_t messageType;
    nvtxMessageValue_t message;
} nvtxEventAttributes_t;

// A call that takes text has a form for narrow characters, and one for wide.
#define __MESH_NVTX(_Result, __name, __result, ...) static __inline__ _Result nvtx##__name(__VA_ARGS__) { return __result; }
#define __MESH_NVTX_TEXT(_Result, __name, __result, ...)                                                               \
    __MESH_NVTX(_Result, __name##A, __result, __VA_ARGS__ const char *__text)                                          \
    __MESH_NVTX(_Result, __name##W, __result, __VA_ARGS__ const wchar_t *__text)
#define __MESH_NVTX_EVENT(_Result, __name, __result)                                                                   \
    __MESH_NVTX_TEXT(_Result, __name, __result, )                                                                      \
    __MESH_NVTX(_Result, __name##Ex, __result, const nvtxEventAttributes_t *__event)                                   \
    __MESH_NVTX(_Result, Domain##__name##Ex, __result, nvtxDomainHandle_t __domain, const nvtxEventAttributes_t *__event)
__MESH_NVTX_EVENT(void, Mark, )
__MESH_NVTX_EVENT(nvtxRangeId_t, RangeStart, 0)
__MESH_NVTX_EVENT(int, RangePush, NVTX_NO_PUSH_POP_TRACKING)
__MESH_NVTX(int, RangePop, NVTX_NO_PUSH_POP_TRACKING, void)
__MESH_NVTX(int, DomainRangePop, NVTX_NO_PUSH_POP_TRACKING, nvtxDomainHandle_t __domain)
__MESH_NVTX(void, RangeEnd, , nvtxRangeId_t __range)
__MESH_NVTX(void, DomainRangeEnd, , nvtxDomainHandle_t __domain, nvtxRangeId_t __range)
__MESH_NVTX(void, DomainDestroy, , nvtxDomainHandle_t __domain)
__MESH_NVTX(void, Initialize, , const void *__reserved)
__MESH_NVTX_TEXT(nvtxDomainHandle_t, DomainCreate, 0, )
__MESH_NVTX_TEXT(nvtxStringHandle_t, DomainRegisterString, 0, nvtxDomainHandle_t __domain, )
__MESH_NVTX_TEXT(void, DomainNameCategory, , nvtxDomainHandle_t __domain, uint32_t __category, )
__MESH_NVTX_TEXT(void, NameCategory, , uint32_t __category, )
__MESH_NVTX_TEXT(void, NameOsThread, , uint32_t __thread_id, )

#define nvtxMark nvtxMarkA
#define nvtxRangeStart nvtxRangeStartA
#define nvtxRangePush nvtxRangePushA
#define nvtxDomainCreate nvtxDomainCreateA
#define nvtxDomainRegisterString nvtxDomainRegisterStringA
#define nvtxDomainNameCategory nvtxDomainNameCategoryA
#define nvtxNameCategory nvtxNameCategoryA
#define nvtxNameOsThread nvtxNameOsThreadA
