#include "replay/experiment/tune/answer.h"

#include <algorithm>
#include <map>

#include "fmt/ranges.h"
#include "replay/analysis/comparison/comparison.h"
#include "replay/analysis/transports.h"
#include "replay/experiment/tune/joint_round.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

int64_t CountUntriedValues(Space& space, const Tuning& tuning) {
  return std::ranges::count_if(space.Neighbours(space.origin()), [&](const Point& point) {
    return std::ranges::count(tuning.trials, space.VariantOf(point).name, &Trial::variant) == 0;
  });
}

void NoteLimitsOfSearch(int64_t untried, Tuning& tuning) {
  if (tuning.search.out_of_time) {
    AddNote(tuning.notes, NoteCode::kSearchCutShort,
            fmt::format("The time budget ended the search after {} of {}.", tuning.search.trials,
                        Counted(tuning.planned_trials, "trial")));
  }
  if (untried > 0) {
    AddNote(tuning.notes, NoteCode::kValuesUntried,
            fmt::format("The budget left no trial for {} on their own; allow more trials or time.",
                        Counted(untried, "value")));
  }
  const int64_t failures = std::ranges::count_if(tuning.trials, [](const Trial& trial) {
    return trial.variant == kDefaultVariant && !trial.measurement;
  });
  if (failures > 0) {
    AddNote(tuning.notes, NoteCode::kDefaultFailed,
            fmt::format("The default itself failed in {}, so a setting may not be to blame for "
                        "its failure.",
                        Counted(failures, "trial")));
  }
}

void NoteLoads(Tuning& tuning) {
  const auto is_loaded = [](const Trial& trial) {
    return trial.measurement && HasNote(trial.measurement->notes, NoteCode::kGapsAsLoads);
  };
  // The first is the survey, whose own notes say so if the command line asked for loads.
  if (std::ranges::none_of(tuning.trials, is_loaded) || is_loaded(tuning.trials.front())) return;
  AddNote(tuning.notes, NoteCode::kGapsAsLoads,
          "Calls overlap compute in this job, so the gaps ran as loads, from which more CTAs take "
          "time. The step can thus be longer than in a replay; --gaps delay turns that off.");
}

void NoteLimitsOfExplorations(Tuning& tuning) {
  for (const Exploration& exploration : tuning.explorations) {
    if (exploration.cut_short.empty()) continue;
    AddNote(tuning.notes, NoteCode::kTunerRulesUntried,
            fmt::format("The search of algorithms, protocols and channels is incomplete: {}.",
                        exploration.cut_short));
  }
  if (tuning.explorations.empty()) return;
  const std::vector<ExploredCalls>& calls = tuning.explorations.front().calls;
  const int64_t unsteered = std::ranges::count_if(calls, [](const ExploredCalls& each) {
    return std::ranges::all_of(each.tried, [&](auto& tried) { return tried.logged == each.own; });
  });
  if (unsteered == 0) return;
  AddNote(tuning.notes, NoteCode::kChoicesUntried,
          fmt::format("For {} of {}, NCCL's log shows its own choice whatever the rule. A rule has "
                      "no say over symmetric kernels, over what NCCL_ALGO or NCCL_PROTO leave out, "
                      "or over the parts of a coalesced call that differ much in size.",
                      unsteered, Counted(std::ssize(calls), "size")));
}

// Those that the default has too are said of the whole search.
void NoteTransportsOfVariants(Tuning& tuning) {
  std::map<std::string, Notes> by_variant;
  for (const Trial& trial : tuning.trials) {
    if (!trial.measurement) continue;
    Notes& notes = by_variant[trial.variant];
    for (const Note& note : trial.measurement->notes) {
      if (IsOnTransports(note)) AddNote(notes, note);
    }
  }
  const Notes of_default = by_variant[std::string(kDefaultVariant)];
  std::vector<NotesOfVariant> variants;
  for (auto& [name, notes] : by_variant) {
    std::erase_if(notes,
                  [&](const Note& note) { return std::ranges::count(of_default, note) > 0; });
    variants.push_back({name, std::move(notes)});
  }
  AddNotes(tuning.notes, of_default);
  AddNotes(tuning.notes, MergeNotes(variants));
}

std::string WhatFailed(const Tuning& tuning) {
  const std::vector<Confirmation>& confirmations = tuning.confirmations;
  if (!confirmations.empty() && !confirmations.back().fault) {
    return confirmations.back().comparison ? "" : "the default failed throughout the confirmation";
  }
  const auto ran_jointly = [](const Trial& trial) {
    return trial.stage == kJointStage && trial.variant != kDefaultVariant && trial.measurement;
  };
  if (std::ranges::any_of(tuning.trials, ran_jointly)) return "";
  bool any_failed = false;
  for (const RankedPoint& ranked_point : tuning.search.ranking) {
    if (ranked_point.variant.name == kDefaultVariant) continue;
    if (!ranked_point.fault) return "";
    any_failed |= ranked_point.fault->cause == Fault::Cause::kFailed;
  }
  return any_failed ? "every other setting tried failed or had no effect" : "";
}

// A search that was cut short does not show that the default is best.
std::string WhatWasNotTried(int64_t untried, const Tuning& tuning) {
  std::vector<std::string> reasons;
  if (untried > 0 || tuning.search.out_of_time) {
    reasons.push_back(fmt::format(
        "the budget ran out after {}, which tried {} of {:.0f} points{}",
        Counted(tuning.search.trials, "trial"), tuning.search.ranking.size(),
        tuning.points ? static_cast<double>(*tuning.points) : tuning.combinations,
        untried == 0 ? "" : fmt::format(" and left {} untried", Counted(untried, "value"))));
  }
  if (!tuning.explorations.empty() && !tuning.explorations.front().finished) {
    reasons.push_back("the search of algorithms, protocols and channels did not finish, as " +
                      tuning.explorations.front().cut_short);
  }
  for (const Confirmation& each : tuning.confirmations) {
    if (!each.out_of_time) continue;
    reasons.push_back(fmt::format("the time ran out in the confirmation of {}, with which {}",
                                  each.variant.name, each.answer));
  }
  return fmt::format("{}", fmt::join(reasons, "; and "));
}

void AddAnswerWithoutGain(const Confirmation& best, Tuning& tuning) {
  const double threshold = best.comparison->rule.threshold;
  const RatioEstimate step = best.comparison->step.value_or(RatioEstimate());
  tuning.answer =
      step.low.value_or(0) < 1 - threshold
          ? "Nothing beats the default, as far as these trials can tell."
          : fmt::format("Nothing beats the default by more than {:g}%.", 100 * threshold);
  tuning.advice = fmt::format(
      "With the search's best, {}, {}.{}", best.variant.name, best.answer,
      step.ratio < 1 - threshold ? " More --confirm-rounds or --iterations may show a gain." : "");
}

// Registering takes a change to the job's code, which rules do not.
std::string AdviceWithoutRegistration(const Tuning& tuning) {
  if (!tuning.settings->variant.registration || tuning.explorations.empty()) return "";
  const double ratio = tuning.explorations.front().ratio.value_or(1);
  if (ratio >= 1 - tuning.confirmations.back().comparison->rule.threshold) return "";
  return fmt::format(
      "If the job's buffers must stay as they are, rules alone changed the step by {} in the "
      "search. To confirm and write those, give --rules on and a --vary without register.",
      FormatChange(ratio));
}

void ExplainNoAnswer(int64_t untried, Tuning& tuning) {
  tuning.no_answer = WhatFailed(tuning);
  if (!tuning.no_answer.empty()) return;
  tuning.no_answer = WhatWasNotTried(untried, tuning);
  if (tuning.search.out_of_time ||
      std::ranges::any_of(tuning.confirmations, &Confirmation::out_of_time)) {
    tuning.advice = "Run it again with more --max-time and the same -o.";
  } else if (untried > 0) {
    tuning.advice = "Raise --max-trials or leave it out, or name fewer values with --vary.";
  }
}

}  // namespace

void AddAnswer(Space& searched, Tuning& tuning) {
  const int64_t untried = CountUntriedValues(searched, tuning);
  NoteLimitsOfSearch(untried, tuning);
  NoteLimitsOfExplorations(tuning);
  NoteLoads(tuning);
  NoteTransportsOfVariants(tuning);
  if (!tuning.settings) ExplainNoAnswer(untried, tuning);
  if (tuning.settings) {
    tuning.answer = fmt::format("These settings beat the default: {}. Data verified.",
                                tuning.confirmations.back().answer);
    tuning.advice = AdviceWithoutRegistration(tuning);
  } else if (!tuning.no_answer.empty()) {
    tuning.answer = fmt::format("There is no answer: {}.", tuning.no_answer);
  } else if (tuning.points == 1 && tuning.explorations.empty()) {
    tuning.answer = "Nothing beats the default: no known setting steers this job's calls.";
    tuning.advice = "Name others with --vary.";
  } else if (tuning.confirmations.empty()) {
    tuning.answer = "Nothing beats the default: the search saw no gain that was worth confirming.";
  } else if (!tuning.confirmations.back().comparison) {
    tuning.answer = "Nothing beats the default: what led the search did not hold up.";
    tuning.advice = fmt::format("That was {}: {}.", tuning.confirmations.back().variant.name,
                                tuning.confirmations.back().answer);
  } else {
    AddAnswerWithoutGain(tuning.confirmations.back(), tuning);
  }
}

}  // namespace commreplay
