#include "replay/analysis/steps.h"

#include <algorithm>

#include "replay/analysis/statistics.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay {
namespace {

// A wait that adds less than this part to the first step is no reason to lose it.
constexpr double kNoticeableWait = 0.02;

// How far into the first step the GPU is busy with what was launched before it.
double EarlierWorkUs(const RankTrace& trace) {
  const Program& program = *trace.program;
  Nanos host{0};
  Nanos busy_until{0};
  std::vector<Nanos> lane_ends(program.lanes.size());
  for (const Node& node : program.nodes) {
    if (node.step > 0) break;
    if (node.lane == kProgramHostLane) host += node.duration;
    if (node.lane == kProgramHostLane || node.step != kNoIndex) continue;
    if (node.is_call()) {
      busy_until = std::max(busy_until, program.calls[node.call].work.value_or(TimeSpan()).end);
    } else if (host <= program.steps.front().span->start) {
      lane_ends[node.lane] = std::max(lane_ends[node.lane], host) + node.duration;
      busy_until = std::max(busy_until, lane_ends[node.lane]);
    }
  }
  return ToMicros(std::max(busy_until - program.steps.front().span->start, Nanos(0)));
}

struct StepOfJob {
  // By rank, since the start of the first one's recording.
  std::vector<double> starts_us;
  int64_t calls = 0;
  double bytes = 0;

  // How long the mean rank starts before the last.
  double LeadUs() const { return std::ranges::max(starts_us) - *Mean(starts_us); }
};

// By number, of the ranks whose steps have times. Adds each such rank's EarlierWorkUs.
std::map<int64_t, StepOfJob> GatherSteps(const Workload& workload,
                                         std::vector<double>& earlier_work_us) {
  std::map<int64_t, StepOfJob> steps;
  for (const RankTrace& trace : workload.ranks) {
    const Program& program = *trace.program;
    const std::vector<TimeSpan> spans = ConsecutiveSteps(RecordedSpansOf(trace));
    if (spans.empty() ||
        !std::ranges::all_of(program.steps, &std::optional<int64_t>::has_value, &Step::number)) {
      continue;
    }
    const Nanos offset = trace.origin - workload.ranks.front().origin;
    for (size_t index = 0; index < spans.size(); ++index) {
      steps[*program.steps[index].number].starts_us.push_back(
          ToMicros(offset + spans[index].start));
    }
    for (const Call& call : program.calls) {
      if (call.step == kNoIndex) continue;
      StepOfJob& step = steps[*program.steps[call.step].number];
      ++step.calls;
      for (const Op& op : call.ops) step.bytes += static_cast<double>(op.input_bytes().value());
    }
    earlier_work_us.push_back(EarlierWorkUs(trace));
  }
  return steps;
}

// The length of the cycle in which the steps' numbers of calls repeat, if there are two or more.
// Otherwise 1.
size_t CycleLength(const std::vector<int64_t>& calls) {
  for (size_t length = 1; 2 * length <= calls.size(); ++length) {
    if (calls.size() % length == 0 &&
        std::equal(calls.begin() + static_cast<ptrdiff_t>(length), calls.end(), calls.begin())) {
      return length;
    }
  }
  return 1;
}

// Steps that merely alternate, as under two optimizers, are no cycle of accumulation. The capture
// has timed whole cycles of any kind.
size_t StepsThatGoTogether(const std::vector<int64_t>& calls, Basis basis) {
  const size_t length = CycleLength(calls);
  const bool alternates = length == 2 && calls[0] > 0 && calls[1] > 0;
  return alternates && basis != Basis::kMeasured ? 1 : length;
}

}  // namespace

std::vector<TimeSpan> ConsecutiveSteps(std::span<const TimeSpan> spans) {
  std::vector<TimeSpan> steps;
  for (const TimeSpan& span : spans) {
    const Nanos start = steps.empty() ? span.start : std::max(span.start, steps.back().end);
    steps.push_back({start, std::max(span.end, start)});
  }
  return steps;
}

void StepLengths::AddRank(std::span<const Step> steps, std::span<const TimeSpan> spans,
                          int32_t weight) {
  size_t index = 0;
  for (const TimeSpan& span : ConsecutiveSteps(spans)) {
    Total& total = totals_[steps[index++].number];
    total = {total.length_us + weight * ToMicros(span.duration()), total.ranks + weight};
  }
}

std::map<std::optional<int64_t>, double> StepLengths::Means() const {
  std::map<std::optional<int64_t>, double> means;
  for (const auto& [number, total] : totals_) means[number] = total.length_us / total.ranks;
  return means;
}

std::optional<double> StepLengths::Overall(const StepAverage& average) const {
  std::vector<double> means;
  for (const auto& [number, mean] : Means()) {
    if (average.counts(number)) means.push_back(mean);
  }
  return Mean(means);
}

std::vector<TimeSpan> RecordedSpansOf(const RankTrace& trace) {
  std::vector<TimeSpan> spans;
  for (const Step& step : trace.program->steps) {
    if (!step.span || trace.inferred) return {};
    spans.push_back(*step.span);
  }
  return spans;
}

StepLengths RecordedSteps(const Workload& workload) {
  StepLengths lengths;
  for (const RankTrace& trace : workload.ranks) {
    lengths.AddRank(trace.program->steps, RecordedSpansOf(trace));
  }
  return lengths;
}

StepAverage ChooseSteps(const Workload& workload, Notes& notes) {
  std::vector<double> earlier_work_us;
  const std::map<int64_t, StepOfJob> steps = GatherSteps(workload, earlier_work_us);
  if (steps.size() < 2) return {};
  std::vector<int64_t> numbers;
  std::vector<double> leads_us;
  std::vector<int64_t> calls;
  std::vector<double> bytes;
  for (const auto& [number, step] : steps) {
    numbers.push_back(number);
    leads_us.push_back(step.LeadUs());
    calls.push_back(step.calls);
    bytes.push_back(step.bytes);
  }
  numbers.resize(StepsThatGoTogether(calls, workload.own_step.basis));
  // No other step could stand for one that holds most of the communication.
  if (bytes.front() > 2 * std::ranges::max(std::span(bytes).subspan(1))) return {};
  // The stages of a pipeline start every step apart. Ranks first wait for each other in a call.
  const bool meets = calls.front() > 0 || numbers.size() > 1;
  const double lead_us =
      meets ? leads_us.front() - *Median({leads_us.begin() + std::ssize(numbers), leads_us.end()})
            : 0;
  const double wait_us = *Mean(earlier_work_us) + std::max(lead_us, 0.0);
  StepAverage average{.left_out = numbers};
  if (wait_us <= kNoticeableWait * *RecordedSteps(workload).Overall(average)) return {};
  AddNote(
      notes, NoteCode::kFirstStepLeftOut,
      fmt::format("{} left out of the mean: it also waits for work from before the recording, or "
                  "for ranks that began to record later.",
                  numbers.size() == 1 ? fmt::format("Step {} is", numbers.front())
                                      : fmt::format("The first cycle, steps {} to {}, is",
                                                    numbers.front(), numbers.back())));
  return average;
}

}  // namespace commreplay
