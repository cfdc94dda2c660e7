#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_RUNTIME_CUDA_KERNELS_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_RUNTIME_CUDA_KERNELS_H_

namespace commreplay {

// The driver compiles this for whatever GPU it has, so the build needs no nvcc, and no Toolkit's
// choice of GPUs limits it. %globaltimer counts nanoseconds whatever the GPU's clock rate.
//
//   mark_time(u64* mark)               stores the time.
//   delay(const u64* mark, s64 nanos)  returns `nanos` after *mark, or after its start if null.
inline constexpr char kCudaKernels[] = R"ptx(
.version 6.0
.target sm_60
.address_size 64

.visible .entry mark_time(.param .u64 mark_param)
{
  .reg .u64 %mark, %now;
  ld.param.u64 %mark, [mark_param];
  cvta.to.global.u64 %mark, %mark;
  mov.u64 %now, %globaltimer;
  st.global.u64 [%mark], %now;
  ret;
}

.visible .entry delay(.param .u64 mark_param, .param .u64 nanos_param)
{
  .reg .pred %unmarked, %early;
  .reg .u64 %mark, %start, %now;
  .reg .s64 %nanos, %passed;
  mov.u64 %start, %globaltimer;
  ld.param.u64 %mark, [mark_param];
  ld.param.s64 %nanos, [nanos_param];
  setp.eq.u64 %unmarked, %mark, 0;
  @%unmarked bra SPIN;
  cvta.to.global.u64 %mark, %mark;
  ld.global.u64 %start, [%mark];
SPIN:
  mov.u64 %now, %globaltimer;
  sub.s64 %passed, %now, %start;
  setp.lt.s64 %early, %passed, %nanos;
  @%early bra SPIN;
  ret;
}
)ptx";

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_RUNTIME_CUDA_KERNELS_H_
