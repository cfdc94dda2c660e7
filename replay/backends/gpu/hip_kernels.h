#ifndef COMMREPLAY_REPLAY_BACKENDS_GPU_HIP_KERNELS_H_
#define COMMREPLAY_REPLAY_BACKENDS_GPU_HIP_KERNELS_H_

namespace commreplay {

// The kernels of cuda_kernels.h, as source for hiprtc, since AMD's GPUs share no portable binary
// form. The compiler is given CLOCK_KHZ, the rate of the GPU's constant clock. The mark is in
// ticks.
inline constexpr char kHipKernels[] = R"hip(
__device__ long long ticks(long long nanos) {
  return nanos / 1000000 * CLOCK_KHZ + nanos % 1000000 * CLOCK_KHZ / 1000000;
}

extern "C" __global__ void mark_time(long long* mark) { *mark = wall_clock64(); }

extern "C" __global__ void move_mark(long long* mark, long long nanos) { *mark += ticks(nanos); }

extern "C" __global__ void delay(const long long* mark, long long nanos) {
  const long long now = wall_clock64();
  const long long end = (mark != nullptr ? *mark : now) + ticks(nanos);
  while (wall_clock64() < end) {
  }
}

extern "C" __global__ void load(float2* scratch, long long mask, long long first, long long tiles) {
  for (long long tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    float2* at = scratch + ((first + tile) & mask) * blockDim.x + threadIdx.x;
    float x = at->x;
    float y = at->y;
    for (int turn = 0; turn < 128; ++turn) {
      x = __builtin_fmaf(x, x, -1.9f);
      y = __builtin_fmaf(y, y, -1.9f);
    }
    at->x = x;
    at->y = y;
  }
}
)hip";

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_GPU_HIP_KERNELS_H_
