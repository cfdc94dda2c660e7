#include "trace_schema/readers/pytorch/calls/layer.h"

#include <limits>

namespace commreplay::pytorch {

int64_t SaturatingSum(int64_t a, int64_t b) {
  if (a < 0 || b < 0) return -1;
  int64_t sum = 0;
  return __builtin_add_overflow(a, b, &sum) ? std::numeric_limits<int64_t>::max() : sum;
}

int64_t SaturatingProduct(int64_t a, int64_t b) {
  if (a < 0 || b < 0) return -1;
  int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? std::numeric_limits<int64_t>::max() : product;
}

int64_t TotalElements(const std::vector<Tensor>& tensors) {
  int64_t total = 0;
  for (const Tensor& tensor : tensors) total = SaturatingSum(total, tensor.elements);
  return total;
}

}  // namespace commreplay::pytorch
