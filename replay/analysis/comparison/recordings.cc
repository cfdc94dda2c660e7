#include "replay/analysis/comparison/recordings.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "fmt/ranges.h"
#include "replay/analysis/caveats.h"
#include "replay/analysis/comparison/comparison.h"
#include "replay/analysis/comparison/measurement.h"
#include "replay/analysis/run_analysis.h"
#include "replay/analysis/statistics.h"
#include "trace_schema/link/check/checks.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

// The steps show how much a launch varies within itself, and nothing shows how much launches do.
constexpr double kNoiseOfRecordings = 0.05;
constexpr size_t kMostRecordedClasses = 5000;
constexpr char kSizeOfDimension[] = "ranks in a group of ";

struct RecordedSide {
  Workload workload;
  Matching matching;
  RecordedFigures figures;
};

absl::StatusOr<RecordedSide> MeasureSide(Workload workload, const TrimOptions& trim) {
  RecordedSide side;
  CR_RETURN_IF_ERROR(CheckHasCallsAndSizes(workload));
  CR_ASSIGN_OR_RETURN(side.workload, Reconcile(std::move(workload), trim));
  CR_ASSIGN_OR_RETURN(side.matching, MatchCalls(side.workload));
  CR_RETURN_IF_ERROR(OrderWithoutDeadlock(side.workload, side.matching).status());
  side.figures = MeasureRecording(side.workload, side.matching);
  return side;
}

// Steps often alternate, so both sides must leave out as many to keep the same mix.
void LeaveOutAsMany(const RecordedFigures& other, RecordedFigures& figures) {
  std::vector<int64_t>& left_out = figures.step_average.left_out;
  const size_t wanted = other.step_average.left_out.size();
  if (wanted <= left_out.size() || figures.steps.size() != other.steps.size()) return;
  left_out.clear();
  for (const auto& [number, length] : figures.steps) {
    if (number && left_out.size() < wanted) left_out.push_back(*number);
  }
  AddNote(figures.notes, NoteCode::kFirstStepLeftOut,
          fmt::format("As on the other side, the mean leaves out {} at the start.",
                      Counted(std::ssize(left_out), "step")));
}

// The lengths of the steps that count, and how well they fix their mean.
struct StepSample {
  std::vector<double> lengths_us;
  // Of the mean, over its square.
  double variance = 0;
  size_t degrees_of_freedom = 0;
};

// Steps with other numbers of calls differ by design, as under gradient accumulation.
StepSample SampleOf(const RecordedSide& side) {
  const Program& program = *side.workload.ranks.front().program;
  std::map<std::optional<int64_t>, int64_t> calls;
  for (const Call& call : program.calls) {
    if (call.step != kNoIndex) ++calls[program.steps[call.step].number];
  }
  StepSample sample;
  std::map<int64_t, std::vector<double>> alike;
  for (const auto& [number, length_us] : side.figures.steps) {
    if (!side.figures.step_average.counts(number) || length_us <= 0) continue;
    sample.lengths_us.push_back(length_us);
    alike[calls[number]].push_back(length_us);
  }
  sample.degrees_of_freedom = sample.lengths_us.size() - alike.size();
  if (sample.degrees_of_freedom == 0) return sample;
  const double mean_us = *Mean(sample.lengths_us);
  for (const auto& [count, lengths] : alike) {
    const double own_mean_us = *Mean(lengths);
    for (const double length : lengths)
      sample.variance += std::pow((length - own_mean_us) / mean_us, 2);
  }
  sample.variance /= static_cast<double>(sample.degrees_of_freedom * sample.lengths_us.size());
  return sample;
}

// Student's t for a two-sided 95% interval.
double StudentsT(size_t degrees_of_freedom) {
  constexpr double kFew[] = {12.71, 4.30, 3.18, 2.78, 2.57};
  return degrees_of_freedom <= std::size(kFew)
             ? kFew[degrees_of_freedom - 1]
             : 1.96 + 2.9 / static_cast<double>(degrees_of_freedom);
}

void EstimateChangeOfStep(const StepSample& before, const StepSample& after,
                          std::optional<double> launch_noise, Comparison& comparison) {
  comparison.baseline_us = before.lengths_us;
  comparison.candidate_us = after.lengths_us;
  comparison.baseline_median_us = Mean(before.lengths_us);
  comparison.candidate_median_us = Mean(after.lengths_us);
  const std::optional<double> ratio =
      Ratio(comparison.candidate_median_us, comparison.baseline_median_us);
  if (!ratio) return;
  // No two launches agree to the nanosecond throughout.
  if (before.lengths_us == after.lengths_us) return JudgeIdentical(comparison);
  const bool has_spread = before.degrees_of_freedom > 0 && after.degrees_of_freedom > 0;
  double& noise = comparison.rule.launch_noise;
  noise = launch_noise.value_or(has_spread ? kNoiseOfRecordings : noise);
  double factor = 1 + noise;
  if (has_spread) {
    factor *= std::exp(StudentsT(before.degrees_of_freedom + after.degrees_of_freedom) *
                       std::sqrt(before.variance + after.variance));
  }
  comparison.step = RatioEstimate{*ratio, *ratio / factor, *ratio * factor};
  comparison.verdict = VerdictOn(*comparison.step, comparison.rule.threshold);
  AddNote(
      comparison.notes, NoteCode::kFewSteps,
      fmt::format(
          "{} against {}, of one launch each, prove little: a slowdown of less than {:.0f}% could "
          "not be told from noise. The range is {}an assumed {} between launches (--launch-noise), "
          "and is no confidence interval. Recorded steps also include what the profiler costs.",
          Counted(std::ssize(before.lengths_us), "step"), after.lengths_us.size(),
          100 * (factor * (1 + comparison.rule.threshold) - 1),
          has_spread ? "the spread of the steps, widened by " : "", FormatFraction(noise)));
}

// The dimension, the kind, the size, and whether the shares are uneven.
using RecordedClassKey = std::tuple<std::string, Kind, Bytes, bool>;

// Those of all steps, so that none seems to come or go with a step that is left out.
std::map<RecordedClassKey, RecordedClass> ClassesOf(const RecordedSide& side) {
  struct Gathered {
    double calls = 0;
    // By group.
    std::map<int32_t, std::vector<double>> times_us;
    bool upper_bound = false;
    std::map<std::string_view, int64_t> origins;
  };
  const Workload& workload = side.workload;
  const Dimensions dimensions = FindDimensions(workload);
  const auto counts = [&](const Step& step) {
    return side.figures.step_average.counts(step.number);
  };
  std::vector<int64_t> counted_steps;
  for (const RankTrace& trace : workload.ranks)
    counted_steps.push_back(std::ranges::count_if(trace.program->steps, counts));
  std::map<RecordedClassKey, Gathered> all;
  for (size_t index = 0; index < side.matching.matches.size(); ++index) {
    const Match& match = side.matching.matches[index];
    const CallClass call = ClassOf(workload, side.matching, match);
    if (dimensions.of_group[call.group] == kNoIndex) continue;
    const std::span<const CallRef> members = side.matching.ParticipantsOf(match);
    const bool uneven =
        call.kind == Kind::kAllToAll && std::ranges::any_of(members, [&](CallRef ref) {
          return OpAt(workload, {ref}).splits != nullptr;
        });
    const Bytes size =
        uneven
            ? Bytes(static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(call.size.value()))))
            : call.size;
    Gathered& gathered =
        all[{dimensions.all[dimensions.of_group[call.group]].name, call.kind, size, uneven}];
    for (const CallRef ref : members) {
      const std::vector<Step>& steps = workload.ranks[ref.rank].program->steps;
      const int32_t step = CallAt(workload, ref).step;
      if (step == kNoIndex || !counts(steps[step])) continue;
      gathered.calls +=
          1.0 / static_cast<double>(counted_steps[ref.rank] * std::ssize(workload.ranks));
    }
    if (const std::optional<CallFigures>& figures = side.figures.calls[index]) {
      gathered.times_us[call.group].push_back(figures->transfer_us);
      gathered.upper_bound |= figures->upper_bound;
    }
    ++gathered.origins[CallAt(workload, members.front()).origin.text()];
  }
  std::map<RecordedClassKey, RecordedClass> classes;
  for (const auto& [key, each] : all) {
    const auto most =
        std::ranges::max_element(each.origins, {}, [](const auto& entry) { return entry.second; });
    // One slow group must show, and one slow call must not.
    std::vector<double> medians_us;
    for (const auto& [group, times_us] : each.times_us) medians_us.push_back(*Median(times_us));
    classes[key] = {each.calls, Mean(medians_us), each.upper_bound, std::string(most->first)};
  }
  return classes;
}

std::vector<RecordedClassChange> MatchClasses(const RecordedSide& baseline,
                                              const RecordedSide& candidate, Notes& notes) {
  std::map<RecordedClassKey, RecordedClassChange> both;
  for (auto& [key, calls] : ClassesOf(baseline)) both[key].baseline = std::move(calls);
  for (auto& [key, calls] : ClassesOf(candidate)) both[key].candidate = std::move(calls);
  std::vector<RecordedClassChange> changes;
  for (auto& [key, change] : both) {
    std::tie(change.dimension, change.kind, change.size, change.uneven) = key;
    changes.push_back(std::move(change));
  }
  std::ranges::stable_sort(changes, std::greater(), [](const RecordedClassChange& change) {
    return std::pair(std::abs(change.ChangeUs().value_or(0)), change.size);
  });
  if (changes.size() > kMostRecordedClasses) {
    AddNote(notes, NoteCode::kClassesLimited,
            fmt::format("Only the {} of {} classes of calls that changed most are listed.",
                        kMostRecordedClasses, changes.size()));
    changes.resize(kMostRecordedClasses);
  }
  return changes;
}

void CountWaitsAsTransfer(StepBreakdown& breakdown) {
  const auto move = [](std::optional<double>& wait_us) {
    return std::exchange(wait_us, std::nullopt).value_or(0);
  };
  breakdown.parts->transfer_us += move(breakdown.parts->wait_us);
  for (CallsInStep& calls : breakdown.dimensions)
    calls.exposed_us = calls.exposed_us.value_or(0) + move(calls.wait_us);
  for (CallsInStep& calls : breakdown.origins)
    calls.exposed_us = calls.exposed_us.value_or(0) + move(calls.wait_us);
}

// Nothing is replayed or predicted here, so what that would assume is of no account.
bool BearsOnRecordedTimes(const Note& note) {
  if (note.code == NoteCode::kStreamWaitsUnknown) return false;
  return note.severity() == Severity::kWarning || note.kind == "timing" || note.kind == "trimmed";
}

NamedValues EnvironmentOfRecording(const Workload& workload) {
  NamedValues values = {{"world size", std::to_string(workload.world_size)},
                        {"ranks recorded", std::to_string(workload.ranks.size())}};
  const auto add = [&](const std::string& name, const auto& all) {
    if (!all.empty()) values[name] = fmt::to_string(fmt::join(all, " | "));
  };
  const RecordedSetup setup = RecordedSetupOf(workload);
  add("hosts", setup.hosts);
  add("device", setup.devices);
  add("library version", setup.library_versions);
  for (const auto& [name, all] : workload.environment) add(name, all);
  for (const Dimension& dimension : FindDimensions(workload).all) {
    values[kSizeOfDimension + dimension.name] =
        std::to_string(workload.groups[dimension.groups.front()].size());
  }
  if (workload.own_step.basis == Basis::kMeasured) {
    values["step without recorders"] = FormatMicros(ToMicros(workload.own_step.length));
  }
  return values;
}

// Only the capture package records variables, and it also records the release of PyTorch.
std::vector<EnvironmentChange> DifferencesOfRecordings(const Workload& baseline,
                                                       const Workload& candidate) {
  std::vector<EnvironmentChange> changes =
      Differences(EnvironmentOfRecording(baseline), EnvironmentOfRecording(candidate));
  for (EnvironmentChange& change : changes) {
    if (change.name.starts_with(kSizeOfDimension) || (change.baseline && change.candidate))
      continue;
    const bool has_variables =
        (change.baseline ? candidate : baseline).environment.contains("PyTorch");
    if (has_variables && change.name.find("CCL_") != std::string::npos) continue;
    (change.baseline ? change.candidate : change.baseline) = "(not recorded)";
  }
  return changes;
}

}  // namespace

absl::StatusOr<Comparison> CompareRecordings(Workload baseline, Workload candidate,
                                             const TrimOptions& trim, ComparisonRule rule,
                                             std::optional<double> launch_noise) {
  CR_ASSIGN_OR_RETURN(RecordedSide before, MeasureSide(std::move(baseline), trim));
  CR_ASSIGN_OR_RETURN(RecordedSide after, MeasureSide(std::move(candidate), trim));
  LeaveOutAsMany(before.figures, after.figures);
  LeaveOutAsMany(after.figures, before.figures);
  Comparison comparison{.rule = rule, .method = Method::kAllowance};
  RecordingChanges& changes = comparison.recordings.emplace();
  std::array<Notes, 2> notes;
  const auto break_down = [](const RecordedSide& side, Notes& own) {
    own = side.workload.notes;
    AddNotes(own, side.figures.notes);
    return AnalyseRecording(side.workload, side.matching, side.figures, own).breakdown;
  };
  changes.baseline = break_down(before, notes[0]);
  changes.candidate = break_down(after, notes[1]);
  if (const std::optional<StepParts> change = changes.Change(); change && !change->wait_us) {
    CountWaitsAsTransfer(changes.baseline);
    CountWaitsAsTransfer(changes.candidate);
  }
  changes.calls = MatchClasses(before, after, comparison.notes);
  EstimateChangeOfStep(SampleOf(before), SampleOf(after), launch_noise, comparison);
  const auto ratio = Ratio(changes.candidate.TransferUs(), changes.baseline.TransferUs());
  if (ratio && changes.baseline.upper_bound == changes.candidate.upper_bound) {
    comparison.transfer = RatioEstimate{.ratio = *ratio};
  }
  comparison.environment = DifferencesOfRecordings(before.workload, after.workload);
  for (const size_t side : {0, 1}) {
    for (Note note : notes[side]) {
      if (!BearsOnRecordedTimes(note)) continue;
      if (std::ranges::count(notes[1 - side], note) == 0)
        note.message.insert(0, side == 0 ? "Baseline: " : "Candidate: ");
      AddNote(comparison.notes, std::move(note));
    }
  }
  return comparison;
}

}  // namespace commreplay
