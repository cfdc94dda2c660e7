#include "replay/analysis/run_analysis.h"

#include <algorithm>

#include "replay/analysis/caveats.h"
#include "replay/analysis/like_groups.h"
#include "replay/analysis/machines/expected.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay {
namespace {

RunAnalysis AnalyseRun(const MeasuredRun& run, const StepAverage& average, const RunTimes* times,
                       Notes& notes) {
  RunAnalysis analysis{BreakDownStep(run, average, times), CheckBandwidth(run, notes),
                       CompareLikeGroups(run)};
  // Whatever is worked out from the recording has the slow part in it.
  if (run.is_recording && analysis.like_groups && !analysis.like_groups->slow.empty()) {
    AddNote(notes, NoteCode::kRecordedPartSlow,
            analysis.like_groups->slow.front().Describe("recorded group"));
  }
  return analysis;
}

}  // namespace

RunAnalysis AnalyseRecording(const Workload& workload, const Matching& matching,
                             const RecordedFigures& recorded, Notes& notes,
                             const StatedMachine& stated) {
  MeasuredRun run(workload, matching);
  run.calls = recorded.calls;
  run.calls.resize(matching.matches.size());
  run.is_recording = true;
  run.stated = stated;
  for (const RankTrace& trace : workload.ranks) {
    if (trace.host.empty() || trace.inferred) continue;
    run.hosts.resize(workload.world_size);
    run.hosts[trace.rank.value()] = trace.host;
  }
  const std::vector<std::string> devices = RecordedSetupOf(workload).devices;
  if (devices.size() == 1) run.device = devices.front();
  const Totals totals = recorded.totals.value_or(Totals());
  if (!workload.IsTimed() || !totals.step_us || !totals.transfer_us || IsTransformed(workload)) {
    return AnalyseRun(run, recorded.step_average, nullptr, notes);
  }
  const std::vector<Nanos> offsets = StartOffsets(workload);
  const auto shifted = [&](int32_t rank, TimeSpan span) {
    return TimeSpan{offsets[rank] + span.start, offsets[rank] + span.end};
  };
  const auto time_of = [&](CallRef call) -> std::optional<TimeSpan> {
    const std::optional<TimeSpan>& work = CallAt(workload, call).work;
    return work ? std::optional(shifted(call.rank, *work)) : std::nullopt;
  };
  const auto steps_of = [&](int32_t rank) {
    std::vector<TimeSpan> steps = RecordedSpansOf(workload.ranks[rank]);
    for (TimeSpan& step : steps) step = shifted(rank, step);
    return steps;
  };
  const Walk walk = WalkAsMeasured(run, 0, time_of);
  const RunTimes times{walk, time_of, steps_of};
  return AnalyseRun(run, recorded.step_average, &times, notes);
}

std::optional<RunAnalysis> AnalyseReplay(const CheckedJob& job, const Result& result,
                                         std::span<const PassTimings> middle, Notes& notes) {
  if (!result.replayed.transfer_us) return std::nullopt;
  MeasuredRun run(job.workload, job.matching);
  run.calls.resize(job.order.size());
  run.samples_us.resize(job.order.size());
  for (size_t place = 0; place < job.order.size(); ++place) {
    const CallResult& call = result.calls[place];
    run.calls[job.order[place]] = call.replayed;
    run.samples_us[job.order[place]] = call.transfer_samples_us;
  }
  run.hosts = HostsOf(EnvironmentsOf(result.ranks));
  run.device = CommonDeviceOf(EnvironmentsOf(result.ranks));
  if (result.pace != Pace::kRecorded || !job.workload.IsTimed()) {
    return AnalyseRun(run, result.step_average, nullptr, notes);
  }
  // The parts must be of one iteration to add up to its step.
  const auto time_of = [&](CallRef call) {
    return std::optional(middle[call.rank].calls[call.call]);
  };
  const auto steps_of = [&](int32_t rank) { return middle[rank].steps; };
  const Walk walk = WalkAsMeasured(run, job.workload.own_step.cut_in_effect, time_of);
  const RunTimes times{walk, time_of, steps_of};
  return AnalyseRun(run, result.step_average, &times, notes);
}

}  // namespace commreplay
