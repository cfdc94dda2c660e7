#include "replay/simulate/basis.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "replay/analysis/caveats.h"
#include "replay/simulate/measured_costs.h"
#include "replay/simulate/simulation.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

// How far the graph may be from its recording.
constexpr double kMostMisfit = 0.05;
// How far a CPU job's own step may lie outside the bounds of its recording.
constexpr double kMostUnexplained = 0.15;

bool UsesGpus(const Workload& workload) {
  return std::ranges::any_of(workload.ranks, [&](const RankTrace& trace) {
    const auto is_on_gpus = [&](const Membership& membership) {
      return workload.groups[membership.group].fabric == Fabric::kDevice;
    };
    return ComputesOn(*trace.program) == Fabric::kDevice ||
           std::ranges::any_of(trace.groups, is_on_gpus);
  });
}

// The least cut, from `least` to `most`, under which the step is `target_us`; or the nearer end.
double SolveCut(double least, double most, double target_us,
                absl::FunctionRef<double(double)> step_us) {
  constexpr double kPrecision = 2e-4;
  constexpr int kMostHalvings = 24;
  if (step_us(most) > target_us) return most;
  for (int halving = 0; halving < kMostHalvings; ++halving) {
    const double middle = (least + most) / 2;
    const double excess = step_us(middle) / target_us - 1;
    if (excess >= 0 && excess < kPrecision) return middle;
    (excess > 0 ? least : most) = middle;
  }
  return most;
}

std::string_view SourceOf(Basis basis) {
  return basis == Basis::kGiven ? "that --step-time gives" : "that the capture measured";
}

}  // namespace

JobBasis::JobBasis(const CheckedJob& job, const RecordedFigures& recorded)
    : job_(job),
      recorded_(recorded),
      uses_gpus_(UsesGpus(job.workload)),
      own_step_(job.workload.own_step),
      misses_recording_(HasNote(job.workload.notes, NoteCode::kModelMissesRecording)) {
  const Workload& workload = job.workload;
  const bool is_recording = workload.IsTimed() && !HasNote(workload.notes, NoteCode::kGeneratedJob);
  if (workload.IsTimed() && !recorded.calls.empty()) {
    costs_ = RecordedCosts(job, recorded).value_or(nullptr);
  }
  const bool is_transformed = IsTransformed(workload);
  std::optional<double> uncut_us;
  if (costs_) uncut_us = StepUs(*costs_, 1, 0);
  if (uncut_us && !is_transformed) CheckRecordingComesBack(*uncut_us);
  const bool is_fitted_here = own_step_.basis != Basis::kBounds && !own_step_.fitted_cut;
  if (is_fitted_here) {
    if (misses_recording_) {
      Forget("the graph cannot be trusted with it");
    } else if (!uncut_us) {
      Forget("the trace lacks the times of its calls");
    } else if (is_transformed && own_step_.basis == Basis::kMeasured) {
      Forget("the job has been changed since");
    } else {
      Fit(*uncut_us);
    }
  }
  high_cut_ = low_cut_ = own_step_.fitted_cut.value_or(0);
  if (is_recording && !own_step_.fitted_cut) low_cut_ = uses_gpus_ ? kWholeCut : kRecordingCostCut;
  if (!uncut_us || misses_recording_) return;
  MeasureEnds(*uncut_us);
  if (own_step_.high || (is_transformed && !is_fitted_here)) return;
  own_step_.low = Nanos(std::llround(*step_us_.low * 1e3));
  own_step_.high = Nanos(std::llround(*step_us_.high * 1e3));
}

void JobBasis::Forget(std::string_view why) {
  AddNote(notes_, NoteCode::kOwnStepMissed,
          fmt::format("The step of {} {} is not used: {}.",
                      FormatMicros(ToMicros(own_step_.length)), SourceOf(own_step_.basis), why));
  own_step_ = {};
}

void JobBasis::MeasureEnds(double uncut_us) {
  const double high_us = high_cut_ == 0 ? uncut_us : StepUs(*costs_, 1, high_cut_);
  double low_us = low_cut_ == high_cut_ ? high_us : StepUs(*costs_, 1, low_cut_);
  if (own_step_.fitted_cut && uses_gpus_) {
    // A step that the GPU limits shows only that the host is fast enough, and not by how much.
    const double least_us = StepUs(*costs_, 1, kWholeCut);
    if (!Bounds{least_us, high_us}.differ()) {
      low_cut_ = kWholeCut;
      low_us = least_us;
    }
  }
  step_us_ = {std::min(low_us, high_us), high_us};
}

double JobBasis::StepUs(CostModel& costs, double scale, double host_cut) const {
  const Walk finished = scale == 0 ? SimulateFreeCommunication(job_, costs, host_cut)
                                   : Simulate(job_, costs, scale, host_cut);
  return *StepsOf(job_.workload, finished).Overall(recorded_.step_average);
}

Bounds JobBasis::StepsUs(CostModel& costs, double scale) const {
  const double high_us = StepUs(costs, scale, high_cut_);
  return {low_cut_ == high_cut_ ? high_us : StepUs(costs, scale, low_cut_), high_us};
}

void JobBasis::CheckRecordingComesBack(double graph_us) {
  const std::optional<double> recorded_us = recorded_.totals.value_or(Totals()).step_us;
  const std::optional<double> ratio = Ratio(graph_us, recorded_us);
  if (!ratio || std::abs(*ratio - 1) <= kMostMisfit) return;
  misses_recording_ = true;
  AddNote(
      notes_, NoteCode::kModelMissesRecording,
      fmt::format("On the recorded transfer times, the graph's step is {:.1f}% {} than the "
                  "recorded {}, so no step that comes from it says anything about the job. The "
                  "times of single calls still hold. The trace may hide a dependency, or a busy "
                  "host may have delayed its events; record it again{}.",
                  100 * std::abs(*ratio - 1), *ratio < 1 ? "shorter" : "longer",
                  FormatMicros(*recorded_us),
                  job_.workload.captured ? "" : " with commreplay_capture"));
}

void JobBasis::Fit(double uncut_us) {
  const double target_us = ToMicros(own_step_.length);
  const auto step_us = [&](double cut) { return StepUs(*costs_, 1, cut); };
  // A CPU job's gaps are its compute, whose speed varies. To slow the host of a GPU job until it
  // limits the step would hide the communication.
  double cut = 0;
  if (target_us < uncut_us) cut = SolveCut(0, kWholeCut, target_us, step_us);
  if (target_us > uncut_us && !uses_gpus_) cut = SolveCut(kLeastCut, 0, target_us, step_us);
  own_step_.fitted_cut = cut;
  const double fitted_us = step_us(cut);
  const std::string target =
      fmt::format("step of {} {}", FormatMicros(target_us), SourceOf(own_step_.basis));
  const std::string_view advice =
      own_step_.basis == Basis::kGiven
          ? "Check that it is of the same machines and network, and that a step of the trace is "
            "not "
            "a micro-batch where yours is an update."
          : "The profiled steps were unlike the timed ones; record more of them, on quiet hosts.";
  if (std::abs(fitted_us / target_us - 1) > kMostShortfall) {
    AddNote(notes_, NoteCode::kOwnStepMissed,
            fmt::format("The {} is {}, so the job is taken to have {}. {}", target,
                        fitted_us > target_us ? "shorter than the recording allows with any host"
                                              : "longer than the recorded one",
                        FormatMicros(fitted_us), advice));
  } else if (!uses_gpus_ && (target_us > (1 + kMostUnexplained) * uncut_us ||
                             target_us < (1 - kMostUnexplained) * step_us(kRecordingCostCut))) {
    AddNote(
        notes_, NoteCode::kOwnStepUnexplained,
        fmt::format("Recording cannot explain all the difference between the recorded {} and the "
                    "{}. The rest is put down to the speed of compute, so communication's part "
                    "of the step may be off. {}",
                    FormatMicros(uncut_us), target, advice));
  } else {
    AddNote(notes_, NoteCode::kHostGapsFitted,
            fmt::format("The recording takes {} a step. The host's gaps are fitted to the {}.",
                        FormatMicros(uncut_us), target));
  }
}

Bounds FractionSaved(const Bounds& left_us, const Bounds& whole_us) {
  const auto saved = [](std::optional<double> left, std::optional<double> whole) {
    return std::max(1 - Ratio(left, whole).value_or(1), 0.0);
  };
  const auto [least, most] =
      std::minmax({saved(left_us.low, whole_us.low), saved(left_us.high, whole_us.high)});
  return {least, most};
}

Note HostLimitsRecording(const Workload& workload, std::string_view what, const Bounds& step_us,
                         std::string_view sequel) {
  return MakeNote(
      NoteCode::kHostLimitsRecording,
      fmt::format("The host limits {}, and the profiler may be the cause: the step is between {} "
                  "and {}. To settle it, give the job's step without a profiler, from its logs, "
                  "with --step-time; or {}, which measures it. {}",
                  what, FormatMicros(*step_us.low), FormatMicros(*step_us.high),
                  workload.captured ? "let the job run until the recording is done"
                                    : "record with commreplay_capture",
                  sequel));
}

CheckedJob AtOwnStep(CheckedJob job, End end) {
  const RecordedFigures recorded = MeasureRecording(job.workload, job.matching);
  const JobBasis basis(job, recorded);
  Workload& workload = job.workload;
  workload.own_step = basis.own_step();
  workload.own_step.cut_in_effect = basis.HostCutAt(end);
  AddNotes(workload.notes, basis.notes());
  if (const Bounds step_us = JobStepOf(workload.own_step).step_us; step_us.differ()) {
    AddNote(workload.notes,
            HostLimitsRecording(workload, "this recording", step_us,
                                end == End::kLow
                                    ? "The low end is run here, where communication shows most."
                                    : "The gaps here are the recorded ones, so the high end."));
  }
  return job;
}

}  // namespace commreplay
