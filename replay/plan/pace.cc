#include "replay/plan/pace.h"

#include <algorithm>
#include <array>

#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

constexpr std::array<std::string_view, 4> kNames = {"recorded", "asap", "isolated", "timestamps"};

}  // namespace

std::string_view Name(Pace pace) { return kNames[static_cast<int>(pace)]; }

absl::StatusOr<Pace> ChoosePace(std::string_view name, const Workload& workload) {
  if (name.empty()) return workload.IsTimed() ? Pace::kRecorded : Pace::kAsap;
  const auto* const found = std::ranges::find(kNames, name);
  if (found == kNames.end()) return InputError("--pace: there is no pace called {}", name);
  const auto pace = static_cast<Pace>(found - kNames.begin());
  if (pace == Pace::kAsap || pace == Pace::kIsolated) return pace;
  for (const RankTrace& trace : workload.ranks) {
    if (trace.program->timed) continue;
    return InputError(
        "{} has no times, which --pace {} needs; add its profiler trace, or use --pace asap",
        Describe(trace), name);
  }
  return pace;
}

}  // namespace commreplay
