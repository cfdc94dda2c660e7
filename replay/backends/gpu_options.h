#ifndef COMMREPLAY_REPLAY_BACKENDS_GPU_OPTIONS_H_
#define COMMREPLAY_REPLAY_BACKENDS_GPU_OPTIONS_H_

#include <cstdint>
#include <string>
#include <vector>

namespace commreplay {

// Chooses the runtime and the library: CUDA and NCCL, or HIP and RCCL.
enum class GpuVendor : uint8_t { kNvidia, kAmd };

// How buffers are made known to the library.
enum class Registration : uint8_t { kNone, kLocal, kWindow };

enum class StreamPriority : uint8_t { kNormal, kHigh };

// What fills a gap on the GPU: one spinning thread, or a fixed amount of work on all of it.
enum class GapWork : uint8_t { kDelay, kLoad };

// kAuto is CUPTI where it can be used, and events elsewhere.
enum class CallTiming : uint8_t { kAuto, kCupti, kEvents, kOff };

// One field of ncclConfig_t, as the user wrote it.
struct CommunicatorSetting {
  // A group's name, or empty for all groups.
  std::string group;
  std::string field;
  std::string value;
};

struct GpuOptions {
  GpuVendor vendor = GpuVendor::kNvidia;
  // A file, a prefix or a Python environment. Empty means the library on the loader's path.
  std::string library;
  Registration registration = Registration::kNone;
  std::vector<CommunicatorSetting> communicator_settings;
  // Whether to learn, untimed, what the library chooses for each call.
  bool learn_choices = true;
  bool cuda_graph = false;
  // Of the streams that carry calls.
  StreamPriority priority = StreamPriority::kNormal;
  GapWork gap_work = GapWork::kDelay;
  // With kOff, no back end's calls are timed.
  CallTiming call_timing = CallTiming::kAuto;
  // Whether a rank is kept to the cores near its GPU.
  bool bind = true;
  // Whether `cuda_graph` is implied by a job that launched its calls in graphs.
  bool follow_graphs = true;
  // Texts of rules for our tuner plugin, between which a run switches, and which of them each timed
  // iteration has. The other iterations have the first.
  std::vector<std::string> rule_sets;
  std::vector<int32_t> rule_set_of_iteration;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_GPU_OPTIONS_H_
