// clang instantiates kernels for the host too. CUB tunes those for no GPU at all, and some then divide by zero.
// So both sides get the tuning of the device.
#pragma once
#define current_tuning_cc __mesh_replaced_tuning_cc
#define current_policy __mesh_replaced_policy
#include_next <cub/util_arch.cuh>
#undef current_tuning_cc
#undef current_policy

CUB_NAMESPACE_BEGIN
namespace detail {
_CCCL_API constexpr ::cuda::compute_capability current_tuning_cc() noexcept {
    constexpr int __newest = (__CUDA_ARCH_LIST__);  // the last of the list
    return {__newest / 100, __newest / 10 % 10};
}
template <class _Selector> _CCCL_API constexpr auto current_policy() { return _Selector{}(current_tuning_cc()); }
}  // namespace detail
CUB_NAMESPACE_END
