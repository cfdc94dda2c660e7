#include "tools/commreplay/flags/gpu_flags.h"

#include "tools/commreplay/flags/values.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

// [GROUP:]FIELD=VALUE. A group's name may hold any character, and a field's holds no colon.
ValueParser CommunicatorSettingValue(std::vector<CommunicatorSetting>& settings) {
  return [&settings](const std::string& text) {
    const size_t equals = text.rfind('=');
    const size_t colon = text.rfind(':', equals);
    const size_t field = colon == std::string::npos ? 0 : colon + 1;
    if (equals == std::string::npos || equals == field || equals + 1 == text.size()) {
      return InputError("expected [GROUP:]FIELD=VALUE, such as maxCTAs=8 or tp:maxCTAs=8");
    }
    settings.push_back({.group = field == 0 ? "" : text.substr(0, colon),
                        .field = text.substr(field, equals - field),
                        .value = text.substr(equals + 1)});
    return absl::OkStatus();
  };
}

}  // namespace

void DeclareGpuFlags(Flags& flags, GpuOptions& options) {
  flags.Value("--register", "HOW",
              NamedValue(options.registration, {{"none", Registration::kNone},
                                                {"local", Registration::kLocal},
                                                {"window", Registration::kWindow}}),
              "Register the buffers with NCCL: none (default), local or window");
  flags.Switch("--cuda-graph", options.cuda_graph, "Capture an iteration, and launch that graph");
  flags.Value("--stream-priority", "LEVEL",
              NamedValue(options.priority,
                         {{"normal", StreamPriority::kNormal}, {"high", StreamPriority::kHigh}}),
              "Of the streams that communicate: normal (default) or high");
  flags.Value("--comm", "[GROUP:]FIELD=VALUE",
              CommunicatorSettingValue(options.communicator_settings),
              "Set a field of ncclConfig_t, such as maxCTAs; may be repeated");
  flags.Value("--gaps", "WORK",
              NamedValue(options.gap_work, {{"delay", GapWork::kDelay}, {"load", GapWork::kLoad}}),
              "Fill gaps with a delay (default), or a load that competes for SMs and memory");
  flags.Value("--call-timing", "HOW",
              NamedValue(options.call_timing, {{"auto", CallTiming::kAuto},
                                               {"cupti", CallTiming::kCupti},
                                               {"events", CallTiming::kEvents},
                                               {"off", CallTiming::kOff}}),
              "auto (CUPTI where present, else events), cupti, events, or off to time steps alone");
  flags.Value("--bind", "TO", NamedValue(options.bind, {{"gpu", true}, {"none", false}}),
              "Keep each rank to the cores near its gpu (default), or none");
  flags.Value("--choices", "WHETHER",
              NamedValue(options.learn_choices, {{"on", true}, {"off", false}}),
              "Learn NCCL's algorithms and protocols in an untimed pass: on (default) or off");
}

std::optional<std::string> FlagThatNeedsGpu(const GpuOptions& options) {
  if (!options.library.empty()) return "--library";
  if (options.registration != Registration::kNone) return "--register";
  if (options.cuda_graph) return "--cuda-graph";
  if (options.priority != StreamPriority::kNormal) return "--stream-priority";
  if (!options.communicator_settings.empty()) return "--comm";
  if (options.gap_work != GapWork::kDelay) return "--gaps load";
  if (options.call_timing == CallTiming::kCupti) return "--call-timing cupti";
  if (options.call_timing == CallTiming::kEvents) return "--call-timing events";
  return std::nullopt;
}

}  // namespace commreplay
