#include "replay/experiment/tune/tuning.h"

#include <algorithm>
#include <utility>

#include "replay/backends/nccl/settings/nccl_installation.h"
#include "replay/experiment/tune/mpi_space.h"
#include "replay/experiment/tune/nccl_space.h"
#include "replay/experiment/tune/size_rules.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr size_t kMostCandidates = 3;
// The first release with an interface that the plugin has.
constexpr NcclRelease kTunerPlugin{2, 22, 3};

Judge JudgeFor(const Subject& subject) {
  return [nccl = NcclJudge(subject), mpi = MpiJudge(subject)](const Variant& variant) {
    Ruling ruling = nccl(variant);
    Ruling on_mpi = mpi(variant);
    if (ruling.objection.empty()) ruling.objection = std::move(on_mpi.objection);
    ruling.effective.merge(on_mpi.effective);
    for (const auto& [name, value] : variant.variables) {
      if (!IsLibraryVariable(name)) ruling.effective[name] = value;
    }
    return ruling;
  };
}

absl::Status ConfirmBest(const ConfirmOptions& options, Trials& trials, Tuning& tuning) {
  for (const Standing& standing : tuning.search.ranking) {
    if (standing.fault || standing.variant.name == DefaultVariant().name) break;
    if (tuning.confirmations.size() == kMostCandidates) break;
    CR_ASSIGN_OR_RETURN(Confirmation confirmation, Confirm(standing.variant, "", options, trials));
    if (!tuning.confirmations.emplace_back(std::move(confirmation)).fault) break;
  }
  // What was found later counts against the search's ranking too.
  for (const Confirmation& confirmation : tuning.confirmations) {
    for (Standing& standing : tuning.search.ranking) {
      if (standing.variant.name == confirmation.variant.name) standing.fault = confirmation.fault;
    }
  }
  std::ranges::stable_partition(tuning.search.ranking,
                                [](const Standing& standing) { return !standing.fault; });
  return absl::OkStatus();
}

bool ChangedAChoice(const Comparison& comparison) {
  return std::ranges::any_of(comparison.classes, [](const ClassChange& change) {
    return change.baseline_choices != change.candidate_choices;
  });
}

absl::Status FindRules(const TuneOptions& options, Trials& trials, Tuning& tuning) {
  const std::optional<NcclRelease> release = ParseNcclRelease(tuning.subject.library_version);
  if (tuning.subject.backend != "nccl" || release < kTunerPlugin) return absl::OkStatus();
  tuning.rules = DeriveSizeRules(tuning.search.ranking, trials.history());
  if (tuning.rules.empty()) return absl::OkStatus();
  if (!options.load_rules || trials.TimeSpent() >= 1) {
    AddNote(tuning.notes, NoteCode::kTunerRulesUntried,
            fmt::format("The rules for the tuner plugin were not tried, as {}.",
                        options.load_rules ? "the time was spent"
                                           : "the plugin is not in the lib folder beside bin"));
    return absl::OkStatus();
  }
  CR_ASSIGN_OR_RETURN(const Variant variant, options.load_rules(tuning.rules));
  CR_ASSIGN_OR_RETURN(Confirmation tried, Confirm(variant, "-rules", options.confirm, trials));
  if (tried.comparison && !ChangedAChoice(*tried.comparison)) {
    tried.fault = {Fault::Cause::kNoEffect, "NCCL chose as it does without them"};
    tried.comparison.reset();
  }
  tuning.rules_confirmation = std::move(tried);
  return absl::OkStatus();
}

void NoteShortfalls(Space& space, Tuning& tuning) {
  if (tuning.search.out_of_time) {
    AddNote(tuning.notes, NoteCode::kSearchCutShort,
            fmt::format("The time budget ended the search after {} of {}.", tuning.search.trials,
                        Counted(tuning.planned_trials, "trial")));
  }
  const int64_t untried =
      std::ranges::count_if(space.Neighbours(space.origin()), [&](const Point& point) {
        const std::string name = space.VariantOf(point).name;
        return std::ranges::count(tuning.trials, name, &Trial::variant) == 0;
      });
  if (untried > 0) {
    AddNote(tuning.notes, NoteCode::kValuesUntried,
            fmt::format("The budget left no trial for {} on their own; allow more trials or time.",
                        Counted(untried, "value")));
  }
  const int64_t failures = std::ranges::count_if(tuning.trials, [](const Trial& trial) {
    return trial.variant == DefaultVariant().name && !trial.measurement;
  });
  if (failures > 0) {
    AddNote(tuning.notes, NoteCode::kDefaultFailed,
            fmt::format("The default itself failed in {}, so a setting may not be to blame for "
                        "its failure.",
                        Counted(failures, "trial")));
  }
}

}  // namespace

Space MakeSpace(std::vector<Factor> given, const Subject& subject) {
  const Judge judge = JudgeFor(subject);
  if (!given.empty()) {
    EnableDynamicRules(given);
    return {{.factors = std::move(given)}, subject.base, judge};
  }
  SpaceDesign candidates = subject.nccl_kinds ? NcclCandidates(subject) : MpiCandidates(subject);
  return {WithoutRefusedLevels(std::move(candidates), subject.base, judge), subject.base, judge};
}

absl::Status CheckSomethingToTry(Space& space) {
  if (space.listed().size() > 1 || !space.Neighbours(space.origin()).empty()) {
    return absl::OkStatus();
  }
  const std::vector<LeftOut>& left_out = space.design().left_out;
  if (left_out.empty()) return InputError("the space holds only the default; give other values");
  return InputError("nothing in the space is worth a trial. {} is left out: {}",
                    Printable(left_out.front().settings), Printable(left_out.front().reason));
}

const Confirmation* Tuning::winner() const {
  return !confirmations.empty() && confirmations.back().beats_default() ? &confirmations.back()
                                                                        : nullptr;
}

std::string Tuning::WhyNoAnswer() const {
  if (!confirmations.empty() && !confirmations.back().fault) {
    return confirmations.back().comparison ? "" : "the default failed throughout the confirmation";
  }
  bool any_failed = false;
  for (const Standing& standing : search.ranking) {
    if (standing.variant.name == DefaultVariant().name) continue;
    if (!standing.fault) return "";
    any_failed |= standing.fault->cause == Fault::Cause::kFailed;
  }
  return any_failed ? "every other setting tried failed or had no effect" : "";
}

bool Tuning::offers_rules() const {
  return !rules.empty() && (!rules_confirmation || rules_confirmation->beats_default());
}

std::vector<std::string> Tuning::WithWrongData() const {
  std::vector<std::string> names;
  for (const Trial& trial : trials) {
    if (trial.wrong_data && std::ranges::count(names, trial.variant) == 0) {
      names.push_back(trial.variant);
    }
  }
  return names;
}

Tuning PlanTuning(Space& space, const Subject& subject, const SearchOptions& options) {
  Tuning tuning = {.subject = subject,
                   .space = space.design(),
                   .search_options = options,
                   .planned_trials = PlannedTrials(space, options)};
  if (!space.listed().empty()) tuning.points = std::ssize(space.listed());
  return tuning;
}

absl::StatusOr<Tuning> Tune(Space& space, const Subject& subject, const TuneOptions& options,
                            Trials& trials) {
  Tuning tuning = PlanTuning(space, subject, options.search);
  if (tuning.points != 1) {
    CR_ASSIGN_OR_RETURN(tuning.search,
                        Search(space, options.search, TrialsToConfirm(options.confirm), trials));
  }
  // In a large space, the search comes upon more to leave out.
  tuning.space = space.design();
  CR_RETURN_IF_ERROR(ConfirmBest(options.confirm, trials, tuning));
  CR_RETURN_IF_ERROR(FindRules(options, trials, tuning));
  tuning.trials = trials.history();
  NoteShortfalls(space, tuning);
  return tuning;
}

}  // namespace commreplay
