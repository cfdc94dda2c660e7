#ifndef COMMREPLAY_REPLAY_BACKENDS_GPU_CUDA_KERNELS_H_
#define COMMREPLAY_REPLAY_BACKENDS_GPU_CUDA_KERNELS_H_

namespace commreplay {

// The driver compiles this for whatever GPU it has, so the build needs no nvcc, and no Toolkit's
// choice of GPUs limits it. %globaltimer counts nanoseconds whatever the GPU's clock rate.
//
//   mark_time(u64* mark)               stores the time.
//   move_mark(u64* mark, s64 nanos)    adds to it.
//   delay(const u64* mark, s64 nanos)  returns `nanos` after *mark, or after its start if null.
//   load(f32* scratch, u64 mask, u64 first, u64 tiles)
//       See LoadLaunch. For each tile, a thread does 256 multiply-adds on two floats.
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

.visible .entry move_mark(.param .u64 mark_param, .param .u64 nanos_param)
{
  .reg .u64 %mark, %time, %nanos;
  ld.param.u64 %mark, [mark_param];
  ld.param.u64 %nanos, [nanos_param];
  cvta.to.global.u64 %mark, %mark;
  ld.global.u64 %time, [%mark];
  add.u64 %time, %time, %nanos;
  st.global.u64 [%mark], %time;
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

.visible .entry load(.param .u64 scratch_param, .param .u64 mask_param, .param .u64 first_param,
                     .param .u64 tiles_param)
.maxnreg 32
{
  .reg .pred %done, %more;
  .reg .u32 %word, %turn;
  .reg .u64 %scratch, %mask, %first, %tiles, %tile, %blocks, %threads, %thread, %at;
  .reg .f32 %x, %y;
  ld.param.u64 %scratch, [scratch_param];
  ld.param.u64 %mask, [mask_param];
  ld.param.u64 %first, [first_param];
  ld.param.u64 %tiles, [tiles_param];
  cvta.to.global.u64 %scratch, %scratch;
  mov.u32 %word, %ctaid.x;
  cvt.u64.u32 %tile, %word;
  mov.u32 %word, %nctaid.x;
  cvt.u64.u32 %blocks, %word;
  mov.u32 %word, %ntid.x;
  cvt.u64.u32 %threads, %word;
  mov.u32 %word, %tid.x;
  cvt.u64.u32 %thread, %word;
TILE:
  setp.ge.u64 %done, %tile, %tiles;
  @%done ret;
  add.u64 %at, %first, %tile;
  and.b64 %at, %at, %mask;
  mad.lo.u64 %at, %at, %threads, %thread;
  mad.lo.u64 %at, %at, 8, %scratch;
  ld.global.v2.f32 {%x, %y}, [%at];
  mov.u32 %turn, 0;
ARITHMETIC:
  // x * x - 1.9 wanders for ever between -1.9 and 1.71.
  fma.rn.f32 %x, %x, %x, 0fBFF33333;
  fma.rn.f32 %y, %y, %y, 0fBFF33333;
  fma.rn.f32 %x, %x, %x, 0fBFF33333;
  fma.rn.f32 %y, %y, %y, 0fBFF33333;
  fma.rn.f32 %x, %x, %x, 0fBFF33333;
  fma.rn.f32 %y, %y, %y, 0fBFF33333;
  fma.rn.f32 %x, %x, %x, 0fBFF33333;
  fma.rn.f32 %y, %y, %y, 0fBFF33333;
  add.u32 %turn, %turn, 1;
  setp.lt.u32 %more, %turn, 32;
  @%more bra ARITHMETIC;
  st.global.v2.f32 [%at], {%x, %y};
  add.u64 %tile, %tile, %blocks;
  bra TILE;
}
)ptx";

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_GPU_CUDA_KERNELS_H_
