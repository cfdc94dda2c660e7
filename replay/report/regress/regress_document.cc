#include "replay/report/comparison/comparison_json.h"
#include "replay/report/regress/findings.h"
#include "replay/report/regress/regress_report.h"
#include "replay/report/trials/trial_json.h"

namespace commreplay {
namespace {

// This and a trial leave out their notes, which the document lists once for all.
Json OutcomeToJson(const Regression& regression, const Outcome& outcome) {
  Json json = ToJson(Named(regression, outcome));
  json.erase("notes");
  json["rounds"] = outcome.comparison.baseline_us.size();
  json["ending"] = Name(outcome.ending);
  json["advice"] = TextOrNull(AdviceOn(outcome));
  return json;
}

Json TrialToJson(const Trial& trial) {
  Json json = ToJson(trial);
  if (trial.measurement) json["measurement"].erase("notes");
  return json;
}

Json BisectionToJson(const Regression& regression) {
  if (!regression.design.bisect) return nullptr;
  const std::vector<Variant>& suspects = regression.suspects;
  return {{"answer", BisectionAnswer(regression)},
          {"first_slow", suspects.size() == 1 ? Json(suspects.front().name) : Json()},
          {"suspects", ListOf(suspects, [](const Variant& release) { return release.name; })}};
}

Json ReproducerToJson(const Regression& regression) {
  if (!regression.reproducer) return nullptr;
  const auto try_to_json = [&](const ReproducerTry& each) {
    return Json{{"contents", each.contents},
                {"pace", Name(each.pace)},
                {"calls", each.calls},
                {"comparison", OutcomeToJson(regression, each.outcome)}};
  };
  return {{"answer", ReproducerAnswer(regression)},
          {"file", regression.reproducer->file.empty() ? Json() : Json(kReproducerName)},
          {"command", TextOrNull(regression.reproduce_command)},
          {"tries", ListOf(regression.reproducer->tries, try_to_json)}};
}

}  // namespace

std::string RegressionDocument(const Regression& regression) {
  const RegressDesign& design = regression.design;
  Notes notes;
  for (const Outcome& outcome : regression.outcomes) AddNotes(notes, outcome.comparison.notes);
  AddNotes(notes, regression.notes);

  Json document = NewDocument("regress", notes);
  document["verdict"] = Name(regression.verdict());
  document["settings"] = {{"threshold", design.rule.comparison.threshold},
                          {"error_rate", design.rule.comparison.error_rate},
                          {"max_rounds", design.rule.max_rounds},
                          {"verify", design.verify}};
  document["baseline"] = ToJson(design.baseline);
  document["candidates"] =
      ListOf(design.candidates, [](const Variant& variant) { return ToJson(variant); });
  document["comparisons"] = ListOf(
      regression.outcomes, [&](const Outcome& each) { return OutcomeToJson(regression, each); });
  document["bisection"] = BisectionToJson(regression);
  document["reproducer"] = ReproducerToJson(regression);
  document["trials"] = ListOf(regression.trials, TrialToJson);
  return Serialise(document);
}

}  // namespace commreplay
