#include <ATen/ATen.h>

__global__ void add_and_scale(const float* x, float* sum, float* out, float scale, int64_t count) {
  int64_t i = blockIdx.x * int64_t{blockDim.x} + threadIdx.x;
  if (i < count) {
    sum[i] += x[i];
    out[i] = sum[i] * scale;
  }
}

at::Tensor add_norm(const at::Tensor& x, const at::Tensor& residual, double scale) {
  at::Tensor out = at::empty_like(x);
  add_and_scale<<<(x.numel() + 255) / 256, 256>>>(
      x.data_ptr<float>(), residual.data_ptr<float>(), out.data_ptr<float>(), scale, x.numel());
  return out;
}
