// Adds the names that programs for CUDA 12 use, and that Thrust has dropped since.
#pragma once
#include_next <thrust/functional.h>

#include <thrust/pair.h>
#include <thrust/tuple.h>

THRUST_NAMESPACE_BEGIN

template <class _Argument, class _Result> struct unary_function {
    typedef _Argument argument_type;
    typedef _Result result_type;
};

template <class _First, class _Second, class _Result> struct binary_function {
    typedef _First first_argument_type;
    typedef _Second second_argument_type;
    typedef _Result result_type;
};

template <class _Tp = void> struct identity : unary_function<_Tp, _Tp> {
    _CCCL_HOST_DEVICE constexpr _Tp operator()(const _Tp &__value) const { return __value; }
};
template <> struct identity<void> : ::cuda::std::identity {};

THRUST_NAMESPACE_END
