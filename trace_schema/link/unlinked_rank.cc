#include "trace_schema/link/unlinked_rank.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "trace_schema/link/graph/build_program.h"
#include "trace_schema/link/groups/single_messages.h"
#include "trace_schema/model/free_memory.h"
#include "trace_schema/model/limits.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

absl::Status CheckTimes(const RankRecord& record) {
  const TimeSpan window = ProgramWindow(record);
  // In floating point, since damaged times may overflow an integer difference.
  const auto is_far = [&](Nanos time) {
    return std::abs(ToMicros(time) - ToMicros(window.start)) > ToMicros(kMaxDuration);
  };
  const auto strays = [&](TimeSpan span) { return is_far(span.start) || is_far(span.end); };
  if (strays(window) || std::ranges::any_of(record.calls, [&](const RecordedCall& call) {
        return call.work && strays(*call.work);
      })) {
    return InputError("{}: its times span more than the limit of 30 days; record it again",
                      record.source);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<UnlinkedRank> BuildUnlinkedRank(RankRecord record) {
  if (std::ssize(record.calls) > kMaxCallsPerRank) {
    return InputError("{}: {} calls pass the limit of {} a rank; record fewer steps", record.source,
                      record.calls.size(), kMaxCallsPerRank);
  }
  if (record.timeline) CR_RETURN_IF_ERROR(CheckTimes(record));
  const size_t kernels = record.timeline ? record.timeline->device_ops.size() : 0;
  ReturnFreeMemory(kernels);
  UnnamedWaits unnamed_waits;
  std::vector<MessageCarrier> carriers = FindMessageCarriers(record);
  RankTrace trace{
      .rank = record.rank,
      .source = std::move(record.source),
      .host = std::move(record.host),
      .device = std::move(record.device),
      .library_version = std::move(record.library_version),
      .origin = record.timeline ? ProgramWindow(record).start : Nanos(0),
      .program = std::make_shared<const Program>(
          record.timeline ? BuildTimedProgram(record, unnamed_waits) : BuildUntimedProgram(record)),
      .omitted = std::move(record.omitted)};
  record.timeline.reset();
  ReturnFreeMemory(kernels);
  return UnlinkedRank{.trace = std::move(trace),
                      .groups = std::move(record.groups),
                      .world_size = record.world_size,
                      .notes = std::move(record.notes),
                      .unrecorded_step = record.unrecorded_step,
                      .unnamed_waits = unnamed_waits,
                      .captured = record.captured,
                      .carriers = std::move(carriers),
                      .environment = std::move(record.environment)};
}

}  // namespace commreplay
