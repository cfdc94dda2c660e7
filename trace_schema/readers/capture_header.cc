#include "trace_schema/readers/capture_header.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "trace_schema/model/limits.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

constexpr int64_t kHeaderVersion = 1;
// Keeps sums of step numbers inside 64 bits.
constexpr int64_t kMaxStepNumber = int64_t{1} << 48;
// A checkpoint or an evaluation is rare, and stands out. Longer cycles that are more frequent than
// one in ten, or within a quarter of the others, are part of the job.
constexpr size_t kCyclesPerStray = 10;
constexpr double kStrayFactor = 1.25;

absl::Status DamagedHeader(std::string_view field) {
  return InputError("\"{}\" has no valid \"{}\"; the file is damaged, so record it again",
                    kCaptureHeaderKey, field);
}

absl::StatusOr<int64_t> HeaderNumber(JsonView object, std::string_view key, int64_t least,
                                     int64_t most) {
  const std::optional<int64_t> number = object.Find(key).AsInt();
  if (!number || *number < least || *number > most) return DamagedHeader(key);
  return *number;
}

absl::StatusOr<StepRange> ReadStepRange(JsonView value) {
  if (!value.is_object()) return StepRange{};
  CR_ASSIGN_OR_RETURN(const int64_t first, HeaderNumber(value, "first", 0, kMaxStepNumber));
  CR_ASSIGN_OR_RETURN(const int64_t count, HeaderNumber(value, "count", 0, kMaxStepNumber));
  return StepRange{first, count};
}

double MeanWithoutStrays(std::vector<double> cycles) {
  std::ranges::sort(cycles);
  const size_t most_strays = (cycles.size() + kCyclesPerStray - 1) / kCyclesPerStray;
  const double usual = cycles[std::max(cycles.size() - most_strays, size_t{1}) - 1];
  const auto end = std::ranges::upper_bound(cycles, usual * kStrayFactor);
  return std::accumulate(cycles.begin(), end, 0.0) / static_cast<double>(end - cycles.begin());
}

absl::StatusOr<std::optional<Nanos>> MeanTimedStep(JsonView timed) {
  if (!timed.is_object()) return std::nullopt;
  CR_ASSIGN_OR_RETURN(const int64_t cycle, HeaderNumber(timed, "cycle", 1, kMaxStepNumber));
  // A step ends on the device no earlier than on the host, which may be several steps ahead.
  const std::string_view key = timed.Find("device_us")[0].exists() ? "device_us" : "host_us";
  std::vector<double> cycles;
  double sum = 0;
  int64_t count = 0;
  for (const JsonView step : timed.Find(key).elements()) {
    const double nanos = step.AsDouble().value_or(-1) * 1000;
    if (nanos < 0 || nanos > static_cast<double>(Nanos(kMaxDuration).count())) {
      return DamagedHeader(key);
    }
    sum += nanos;
    if (++count % cycle == 0) cycles.push_back(std::exchange(sum, 0));
  }
  if (cycles.empty()) return std::nullopt;
  const Nanos mean(std::llround(MeanWithoutStrays(std::move(cycles)) / static_cast<double>(cycle)));
  return mean > Nanos(0) ? std::optional(mean) : std::nullopt;
}

}  // namespace

void CaptureHeader::ApplyTo(FileRecord& file) const {
  file.summary.recording = summary.recording;
  file.summary.rank = summary.rank;
  file.summary.world_size = summary.world_size;
  file.captured = steps;
  file.record.captured = true;
  file.record.unrecorded_step = unrecorded_step;
  file.record.environment.insert(environment.begin(), environment.end());
  if (cycle < 2 || steps.profile.count % cycle == 0) return;
  AddNote(
      file.record.notes, NoteCode::kPartialCycle,
      fmt::format("The job accumulates gradients over {} steps, and the profile has {}, so their "
                  "mean is not the job's step. The loop ended too early; let it run until "
                  "recording.done is true.",
                  cycle, steps.profile.count));
}

absl::StatusOr<CaptureHeader> ReadCaptureHeader(JsonView value) {
  if (value.Find("format_version").AsInt() > kHeaderVersion) {
    return InputError("a later release of the capture package wrote it; update commreplay");
  }
  CaptureHeader header;
  header.summary.recording = value.Find("recording").AsString().value_or("");
  if (header.summary.recording.empty()) return DamagedHeader("recording");
  CR_ASSIGN_OR_RETURN(const int64_t size, HeaderNumber(value, "world_size", 1, kMaxRanks));
  CR_ASSIGN_OR_RETURN(const int64_t rank, HeaderNumber(value, "rank", 0, size - 1));
  header.summary.world_size = static_cast<int32_t>(size);
  header.summary.rank = GlobalRank(static_cast<int32_t>(rank));
  CR_ASSIGN_OR_RETURN(header.steps.profile, ReadStepRange(value.Find("profile")));
  CR_ASSIGN_OR_RETURN(header.steps.execution_trace, ReadStepRange(value.Find("execution_trace")));
  header.steps.profile_was_traced = value.Find("profile").Find("traced").AsBool().value_or(false);
  header.cycle = value.Find("profile").Find("cycle").AsInt().value_or(1);
  CR_ASSIGN_OR_RETURN(header.unrecorded_step, MeanTimedStep(value.Find("timed_steps")));
  value.Find("environment").ForEachField([&](std::string_view name, JsonView text) {
    header.environment.emplace(name, text.AsString().value_or(""));
  });
  return header;
}

}  // namespace commreplay
