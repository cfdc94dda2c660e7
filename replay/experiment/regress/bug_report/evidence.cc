#include "replay/experiment/regress/bug_report/evidence.h"

#include <algorithm>
#include <utility>

#include "replay/backends/nccl/settings/nccl_installation.h"
#include "replay/backends/nccl/standalone/c_program.h"
#include "replay/experiment/regress/bug_report/reported_side.h"
#include "replay/experiment/regress/bug_report/untimed_launches.h"
#include "replay/experiment/regress/reproducer.h"
#include "replay/experiment/trials/libraries.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/workload_file/workload_file.h"

namespace commreplay {
namespace {

// The back end is called MPI, and its library names itself in its version.
constexpr char kOpenMpi[] = "Open MPI";

// One of the two variants, as it really was. Nothing of it is public yet.
struct MeasuredSide {
  // "baseline" or "candidate".
  std::string_view role;
  const Variant& variant;
  const Measurement& launch;
  ResolvedVariant resolved;

  NcclRelease release() const {
    return ParseNcclRelease(launch.library_version).value_or(NcclRelease{});
  }

  // The job may have implied a graph.
  GpuOptions OptionsIn(const Measurement& measured) const {
    GpuOptions options = resolved.run.gpu;
    options.cuda_graph |= HasNote(measured.notes, NoteCode::kReplayedAsGraph);
    return options;
  }
};

// Of any stage if `stage` is empty, which gives one of the job's own. Null if there is none.
const Trial* FirstMeasured(const Regression& regression, const std::string& variant,
                           const std::string& stage = "") {
  const auto found = std::ranges::find_if(regression.trials, [&](const Trial& trial) {
    return trial.variant == variant && trial.measurement && (stage.empty() || trial.stage == stage);
  });
  return found == regression.trials.end() ? nullptr : &*found;
}

ReportedTimes ReportedTimesOf(const Comparison& comparison, Pace pace, int64_t calls,
                              const Measurement& launch) {
  const LaunchModes& modes = comparison.launches.value();
  return {.pace = pace,
          .calls = calls,
          .steps = launch.steps,
          .change = comparison.step,
          .by_mean = comparison.by_mean,
          .launches = modes,
          .launches_to_see_slow = RoundsToSeeSlowLaunch(modes),
          .baseline_us = comparison.baseline_us,
          .candidate_us = comparison.candidate_us};
}

void AddReleases(const Regression& regression, const Comparison& slower, Slowdown& slowdown) {
  const auto place = [&](const Comparison& each) {
    return std::ranges::find(regression.candidates, each.candidate, &Variant::name) -
           regression.candidates.begin();
  };
  if (regression.bisection) {
    slowdown.last_good = slowdown.baseline.version;
    slowdown.releases_between = std::ssize(regression.bisection->suspects) - 1;
  }
  const std::string& baseline =
      FirstMeasured(regression, regression.baseline.name)->measurement->library_version;
  for (const Outcome& outcome : regression.outcomes) {
    const Trial* trial = FirstMeasured(regression, outcome.comparison.candidate);
    if (trial == nullptr) continue;
    const std::string version = PublicVersionOf(*trial->measurement);
    if (regression.bisection &&
        place(outcome.comparison) == place(slower) - slowdown.releases_between - 1)
      slowdown.last_good = version;
    if (regression.bisection || trial->measurement->library_version != baseline) {
      const Comparison& each = outcome.comparison;
      slowdown.releases.push_back({version, each.verdict, each.step, each.by_mean});
    }
  }
}

// Names are all that a workload file tells of its owner.
absl::StatusOr<std::string> WithNumberedGroups(Workload workload) {
  for (size_t index = 0; index < workload.groups.size(); ++index) {
    workload.groups[index].name = std::to_string(index);
    workload.groups[index].description.clear();
  }
  for (RankTrace& trace : workload.ranks) {
    trace.device.clear();
    trace.library_version.clear();
    trace.omitted.clear();
  }
  workload.notes.clear();
  return EncodeWorkloadFile(workload);
}

class EvidenceGatherer {
 public:
  EvidenceGatherer(const FinishedExperiment& experiment, const Comparison& slower,
                   MeasuredSide baseline, MeasuredSide candidate, Notes& notes)
      : experiment_(experiment),
        regression_(experiment.regression),
        slower_(slower),
        baseline_(std::move(baseline)),
        candidate_(std::move(candidate)),
        traits_(TraitsOf(candidate_.launch.backend)),
        notes_(notes) {}

  Slowdown Gather() {
    slowdown_ = {
        .backend = std::string(traits_.name),
        .library = candidate_.launch.library_version.starts_with(kOpenMpi)
                       ? kOpenMpi
                       : std::string(traits_.title),
        .on_gpus = traits_.on_gpus(),
        .on_mocks = baseline_.launch.on_mocks || candidate_.launch.on_mocks,
        .baseline = Describe(baseline_, candidate_),
        .candidate = Describe(candidate_, baseline_),
        .libraries_differ = baseline_.launch.library_path != candidate_.launch.library_path,
        .unnamed_differences = CountUnnamedDifferences(baseline_.variant, candidate_.variant),
        .ranks = experiment_.job.workload.world_size,
        .threshold = slower_.rule.threshold,
        .job = ReportedTimesOf(slower_, experiment_.plan.pace,
                               std::ssize(experiment_.job.matching.matches), candidate_.launch)};
    AddClasses();
    if (traits_.on_gpus()) {
      AddDumps(baseline_, slowdown_.baseline);
      AddDumps(candidate_, slowdown_.candidate);
      AddLoggedChoices(baseline_, &ClassChange::baseline_choices);
      AddLoggedChoices(candidate_, &ClassChange::candidate_choices);
    }
    for (ReportedClass& each : slowdown_.classes) each.change.id.group.clear();
    AddReleases(regression_, slower_, slowdown_);
    if (const absl::Status status = AddReproducer(); !status.ok()) Lacks("a reproducer", status);
    return std::move(slowdown_);
  }

 private:
  void Lacks(std::string_view what, const absl::Status& why) {
    const std::string cause = Message(why);
    AddNote(notes_, NoteCode::kBugReportIncomplete,
            fmt::format("The bug report lacks {}: {}", what, cause.substr(0, cause.find('\n'))));
  }

  static ReportedSide Describe(const MeasuredSide& side, const MeasuredSide& other) {
    return ReportedSideOf(side.launch, other.launch, side.variant, side.OptionsIn(side.launch));
  }

  void AddClasses() {
    const std::vector<ClassTime>& known = candidate_.launch.classes;
    for (const ClassChange& change : slower_.classes) {
      const auto found = std::ranges::find(known, change.id, &ClassTime::id);
      if (found != known.end())
        slowdown_.classes.push_back({change, found->group_size, found->group_hosts});
    }
    // Calls that were not timed have no changes, but they have choices.
    if (!slowdown_.classes.empty()) return;
    for (const ClassTime& each : known) {
      ClassChange change{.id = each.id, .count = each.count, .candidate_choices = each.choices};
      const auto then = std::ranges::find(baseline_.launch.classes, each.id, &ClassTime::id);
      if (then != baseline_.launch.classes.end()) change.baseline_choices = then->choices;
      slowdown_.classes.push_back({change, each.group_size, each.group_hosts});
    }
  }

  void AddDumps(const MeasuredSide& side, ReportedSide& reported) {
    ResolvedVariant resolved = side.resolved;
    resolved.run = WithBackend(resolved.run, TraitsOf(side.launch.backend).choice);
    const absl::StatusOr<StartUpDumps> dumps =
        DumpStartUp(std::move(resolved), slowdown_.ranks, experiment_.folder);
    if (!dumps.ok())
      return Lacks(fmt::format("the {}'s topology and log", side.role), dumps.status());
    slowdown_.ranks_of_hosts = dumps->ranks_of_hosts;
    reported.log = dumps->log.lines;
    if (dumps->log.version.starts_with(reported.version + "+"))
      reported.version = dumps->log.version;
    if (!dumps->topology.ok())
      return Lacks(fmt::format("the {}'s topology", side.role), dumps->topology.status());
    reported.topology = dumps->topology->xml;
    if (dumps->topology->capability > 0) capability_ = dumps->topology->capability;
  }

  void AddLoggedChoices(const MeasuredSide& side,
                        std::vector<AlgorithmChoice> ClassChange::* choices) {
    if (!HasNote(side.launch.notes, NoteCode::kChoicesUnknown)) return;
    const absl::StatusOr<std::vector<ClassTime>> logged =
        side.release() < nccl_since::kLoggedChoices
            ? InputError("no release before {} logs them", nccl_since::kLoggedChoices.Text())
            : LogChoices(side.resolved, experiment_.job, experiment_.plan, experiment_.folder);
    if (!logged.ok())
      return Lacks(fmt::format("the {}'s algorithms and protocols", side.role), logged.status());
    for (ReportedClass& each : slowdown_.classes) {
      const auto found = std::ranges::find(*logged, each.change.id, &ClassTime::id);
      if (found != logged->end()) each.change.*choices = found->choices;
    }
  }

  absl::Status AddReproducer() {
    const std::optional<Reproducer>& reproducer = regression_.reproducer;
    if (!reproducer) return InputError("run it again without --no-reproducer to look for one");
    if (reproducer->file.empty()) return InputError("none was confirmed to be slower");
    const ReproducerTry& confirmed = reproducer->tries.back();
    // Its rounds were the last.
    const Measurement& launch =
        *FirstMeasured(regression_, candidate_.variant.name, regression_.trials.back().stage)
             ->measurement;
    CR_ASSIGN_OR_RETURN(
        const CheckedJob job,
        ReadReproducer(reproducer->workload, experiment_.job.workload.own_step.cut_in_effect));
    absl::StatusOr<CProgram> program = ProgramOf(PlanJob(job, confirmed.pace), launch);
    if (program.ok()) {
      slowdown_.program = std::move(program->source);
      slowdown_.program_leaves_out = std::move(program->leaves_out);
    } else {
      if (traits_.on_gpus())
        Lacks("a program in C, and has a workload file instead", program.status());
      CR_ASSIGN_OR_RETURN(slowdown_.workload, WithNumberedGroups(job.workload));
    }
    slowdown_.reproducer =
        ReportedTimesOf(confirmed.outcome.comparison, confirmed.pace, confirmed.calls, launch);
    return absl::OkStatus();
  }

  absl::StatusOr<CProgram> ProgramOf(const JobPlan& plan, const Measurement& launch) const {
    for (const MeasuredSide* side : {&baseline_, &candidate_}) {
      const BackendTraits& used = TraitsOf(side->launch.backend);
      if (used.choice != BackendChoice::kNccl)
        return InputError("one is written for NCCL only, and not for {}", used.title);
    }
    const RunOptions& run = candidate_.resolved.run;
    const BackendType& nccl = TypeOf(BackendChoice::kNccl);
    return WriteCProgram({.ranks = plan.ranks,
                          .fabrics = ExpectBackends(plan, run.backend, &nccl).FabricsOf(nccl),
                          .baseline = {baseline_.release(), baseline_.OptionsIn(launch)},
                          .candidate = {candidate_.release(), candidate_.OptionsIn(launch)},
                          .capability = capability_,
                          .warmup = run.warmup,
                          .iterations = run.iterations});
  }

  const FinishedExperiment& experiment_;
  const Regression& regression_;
  const Comparison& slower_;
  const MeasuredSide baseline_;
  const MeasuredSide candidate_;
  const BackendTraits& traits_;
  Notes& notes_;
  int capability_ = ProgramRequest().capability;
  Slowdown slowdown_;
};

}  // namespace

absl::StatusOr<std::optional<Slowdown>> GatherEvidence(const FinishedExperiment& experiment,
                                                       Notes& notes) {
  const Comparison* slower = ToReproduce(experiment.regression);
  if (slower == nullptr) return std::nullopt;
  std::vector<MeasuredSide> sides;
  for (const Variant* variant :
       {&experiment.design.baseline,
        &*std::ranges::find(experiment.design.candidates, slower->candidate, &Variant::name)}) {
    CR_ASSIGN_OR_RETURN(const ResolvedVariant* resolved, experiment.resolver.Resolve(*variant));
    // A verdict takes measured launches of both.
    sides.push_back({sides.empty() ? "baseline" : "candidate", *variant,
                     *FirstMeasured(experiment.regression, variant->name)->measurement, *resolved});
    sides.back().resolved.setup.time_limit = experiment.trial_limit;
  }
  return EvidenceGatherer(experiment, *slower, sides[0], sides[1], notes).Gather();
}

}  // namespace commreplay
