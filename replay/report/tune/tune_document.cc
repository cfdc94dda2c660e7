#include "replay/analysis/option_words.h"
#include "replay/report/comparison/comparison_json.h"
#include "replay/report/trials/trial_json.h"
#include "replay/report/tune/settings_files.h"
#include "replay/report/tune/tune_answer.h"
#include "replay/report/tune/tune_report.h"

namespace commreplay {
namespace {

Json LevelToJson(const Level& level) {
  return {{"variables", level.variables},
          {"register", level.registration ? Json(Name(*level.registration)) : Json()}};
}

Json SettingsOf(const Variant& variant) {
  Json json = {{"name", variant.name}};
  json.update(LevelToJson({variant.variables, variant.registration}));
  return json;
}

Json FaultToJson(const std::optional<Fault>& fault) {
  if (!fault) return nullptr;
  return {{"cause", Name(fault->cause)}, {"message", fault->message}};
}

Json StandingToJson(const Standing& standing) {
  Json json = SettingsOf(standing.variant);
  json["trials"] = standing.launches;
  json["ratio"] = OrNull(standing.ratio);
  json["fault"] = FaultToJson(standing.fault);
  return json;
}

Json ConfirmationToJson(const Confirmation& confirmation) {
  Json json = SettingsOf(confirmation.variant);
  json["answer"] = DescribeGain(confirmation);
  json["verified"] = confirmation.verified;
  json["fault"] = FaultToJson(confirmation.fault);
  json["comparison"] = confirmation.comparison ? ToJson(*confirmation.comparison) : Json();
  return json;
}

Json RulesToJson(const Tuning& tuning) {
  if (tuning.rules.empty()) return nullptr;
  const std::optional<Confirmation>& tried = tuning.rules_confirmation;
  std::string status = "unconfirmed";
  if (tried) status = tried->beats_default() ? "confirmed" : "rejected";
  return {{"status", status},
          {"rules", ListOf(tuning.rules, FormatTunerRule)},
          {"confirmation", tried ? ConfirmationToJson(*tried) : Json()}};
}

Json DocumentWithSpace(std::string_view name, const Tuning& tuning) {
  const Subject& subject = tuning.subject;
  Json document = NewDocument(name, tuning.notes);
  document["library"] = {{"backend", subject.backend},
                         {"path", subject.library_path},
                         {"version", subject.library_version},
                         {"is_double", subject.on_mocks},
                         {"variables", subject.base}};
  if (subject.backend.empty()) document["library"] = nullptr;
  const auto factor_to_json = [](const Factor& factor) {
    return Json{{"name", factor.name}, {"values", ListOf(factor.levels, LevelToJson)}};
  };
  document["space"] = {{"combinations", CountCombinations(tuning.space.factors)},
                       {"points", OrNull(tuning.points)},
                       {"factors", ListOf(tuning.space.factors, factor_to_json)}};
  document["left_out"] = ListOf(tuning.space.left_out, [](const LeftOut& each) {
    return Json{{"settings", each.settings}, {"reason", each.reason}, {"points", each.points}};
  });
  const bool grid = tuning.search_options.method == SearchMethod::kGrid;
  document["search"] = {{"method", grid ? "grid" : "budgeted"},
                        {"planned_trials", tuning.planned_trials}};
  return document;
}

}  // namespace

std::string SpaceDocument(const Tuning& planned) {
  return Serialise(DocumentWithSpace("tune_space", planned));
}

std::string TuningDocument(const Tuning& tuning) {
  Json document = DocumentWithSpace("tune", tuning);
  document["search"]["trials"] = tuning.search.trials;
  document["search"]["out_of_time"] = tuning.search.out_of_time;
  const Confirmation* winner = tuning.winner();
  document["beats_default"] = winner != nullptr;
  const TuneAnswer answer = AnswerOf(tuning);
  document["answer"] = answer.outcome;
  document["advice"] = TextOrNull(answer.advice);
  document["no_answer"] = TextOrNull(tuning.WhyNoAnswer());
  document["settings"] = nullptr;
  document["step"] = nullptr;
  if (winner != nullptr && winner->comparison && winner->comparison->step) {
    document["settings"] = SettingsOf(winner->variant);
    document["settings"]["conditions"] = Conditions(tuning);
    document["step"] = ToJson(*winner->comparison->step);
  }
  document["tuner_rules"] = RulesToJson(tuning);
  document["files"] =
      ListOf(SettingsFiles(tuning), [](const OutputFile& file) { return file.name; });
  document["wrong_data"] = tuning.WithWrongData();
  document["confirmations"] = ListOf(tuning.confirmations, ConfirmationToJson);
  document["ranking"] = ListOf(tuning.search.ranking, StandingToJson);
  document["trials"] = ListOf(tuning.trials, [](const Trial& trial) { return ToJson(trial); });
  return Serialise(document);
}

}  // namespace commreplay
