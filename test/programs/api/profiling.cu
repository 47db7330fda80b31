// NVTX and the cache's access policies are accepted, and do nothing.
#include "../check.h"
#include <nvToolsExt.h>
#include <nvtx3/nvToolsExtCudaRt.h>

int main() {
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    nvtxNameCudaStream(stream, "copies");
    nvtxEventAttributes_t event = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
    event.messageType = NVTX_MESSAGE_TYPE_ASCII, event.message.ascii = "all";
    nvtxRangeEnd(nvtxDomainRangeStartEx(nvtxDomainCreate("mine"), &event));
    CHECK(nvtxRangePush("part") == NVTX_NO_PUSH_POP_TRACKING && nvtxRangePop() < 0);

    cudaStreamAttrValue policy = {}, kept;
    policy.accessPolicyWindow = {managed<int>(4), 16, 0.5f, cudaAccessPropertyPersisting, cudaAccessPropertyStreaming};
    CHECK(!cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &policy) && !cudaCtxResetPersistingL2Cache());
    CHECK(!cudaStreamGetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &kept) && kept.accessPolicyWindow.num_bytes == 16);
    return done();
}
