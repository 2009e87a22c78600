// The macros and declarations that the sample extension's files share.
#pragma once

#include <ATen/core/Tensor.h>
#include <torch/library.h>

#define SAMPLE_JOIN_NOW(a, b) a##b
#define SAMPLE_JOIN(a, b) SAMPLE_JOIN_NOW(a, b)
#define SAMPLE_FRAGMENT(name, variable) TORCH_LIBRARY_FRAGMENT(name, variable)
#define ON_KEY(key, name, ...) m.impl(name, torch::dispatch(c10::DispatchKey::key, __VA_ARGS__))
#define SAMPLE_KERNEL(key, name, function) \
  TORCH_LIBRARY_IMPL(cpp_sample, key, m) { m.impl(name, TORCH_FN(function)); }

#ifdef HAS_PT2_COMPLIANT_TAG
#define COMPLIANT at::Tag::pt2_compliant_tag
#else
#define COMPLIANT
#endif

namespace sample {

using at::Tensor;
using MaybeTensor = c10::optional<Tensor>;
typedef std::tuple<Tensor, Tensor> Pair;

inline Tensor scale(const Tensor& x, double) { return x; }
inline Pair halves(Tensor x, const MaybeTensor& = {}) { return {x, x}; }

namespace meta {
inline Tensor& fill(Tensor& x, const at::Scalar&) { return x; }
}  // namespace meta

}  // namespace sample
