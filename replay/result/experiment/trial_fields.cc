// How trials are stored.

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "replay/result/experiment/regression.h"
#include "replay/result/experiment/trial.h"

namespace commreplay {
namespace {

// The first release stored these facts only as the text that it showed. That text is a part of its
// formats, and never changes, however it is worded today.
void LearnFromReleasedEnvironment(Measurement& measurement) {
  using enum SettingOutcome;
  measurement.on_mocks = measurement.environment.erase("test doubles") > 0;
  if (measurement.on_mocks) measurement.environment[kMocksName] = "yes";
  for (const auto& [name, value] : measurement.environment) {
    if (!absl::ascii_isupper(name[0]) || name.starts_with("CPU groups' ")) continue;
    measurement.settings[name] = absl::StrContains(value, " | ")   ? kRanksDiffer
                                 : value.ends_with(" (no effect)") ? kIgnored
                                                                   : kEffective;
  }
}

}  // namespace

std::string_view Name(SettingOutcome outcome) {
  return WordFor(outcome, {"effective", "ignored", "ranks_differ"});
}

void MapVariables(Codec& json, std::map<std::string, std::string>& variables) {
  if (json.reading()) return json("variables", variables);
  json.Derived("variables", WithoutSecrets(Variant{.variables = variables}).variables);
}

void MapFields(Codec& json, Variant& variant) {
  json("name", variant.name);
  // Those of tune have none.
  if (!json.reading() || json.Has("library")) json.NullIfEmpty("library", variant.library);
  MapVariables(json, variant.variables);
  json("register", variant.registration);
}

void MapFields(Codec& json, ClassId& id) {
  json("group", id.group);
  json("first_rank", id.first_rank);
  json("kind", id.kind);
  MapSize(json, "bytes", id.size);
}

static void MapFields(Codec& json, ClassTime& time) {
  MapFields(json, time.id);
  json("group_size", time.group_size);
  json("group_hosts", time.group_hosts);
  json.IfPresent("group_nodes", time.group_nodes);
  json("count", time.count);
  MapTime(json, "transfer_us", time.transfer_us);
  json.NullIfEmpty("choices", time.choices);
}

static void MapFields(Codec& json, Measurement& measurement) {
  MapTime(json, "step_us", measurement.step_us);
  json("step_samples_us", measurement.step_samples_us);
  json("steps", measurement.steps);
  json("verified", measurement.verified);
  json("backend", measurement.backend);
  json("library_path", measurement.library_path);
  json("library_version", measurement.library_version);
  json("environment", measurement.environment);
  if (json.reading() && !json.Has("settings")) {
    LearnFromReleasedEnvironment(measurement);
  } else {
    json("is_double", measurement.on_mocks);
    json("settings", measurement.settings);
  }
  json("classes", measurement.classes);
  // A regress lists each note once, at its top.
  if (json.reading() || json.document() != Regression::kDocument) {
    json.IfPresent("notes", measurement.notes);
  }
}

void MapFields(Codec& json, Trial& trial) {
  json("stage", trial.stage);
  json("round", trial.round);
  json("variant", trial.variant);
  json("wall_s", trial.wall_s);
  json.NullIfEmpty("error", trial.error);
  json("wrong_data", trial.wrong_data);
  json.IfPresent("hung", trial.hung);
  json("measurement", trial.measurement);
  if (json.reading() || !trial.rule_sets.empty()) json.IfPresent("rule_sets", trial.rule_sets);
}

}  // namespace commreplay
