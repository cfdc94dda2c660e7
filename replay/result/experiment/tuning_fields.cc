// How the documents of tune are stored.

#include "replay/result/experiment/tuning.h"

namespace commreplay {

std::string_view Name(SearchMethod method) { return WordFor(method, {"budgeted", "grid"}); }
std::string_view Name(Fault::Cause cause) {
  return WordFor(cause, {"failed", "no_effect", "wrong_data", "loses_with_average"});
}
std::string_view Name(SizeRules::Status status) {
  return WordFor(status, {"unconfirmed", "confirmed", "rejected"});
}

static void MapFields(Codec& json, Factor& factor) {
  json("name", factor.name);
  json("values", factor.levels, [](Codec& value, Level& level) {
    MapVariables(value, level.variables);
    value("register", level.registration);
  });
}

static void MapFields(Codec& json, LeftOut& left_out) {
  json("settings", left_out.settings);
  json("reason", left_out.reason);
  json("points", left_out.points);
}

static void MapFields(Codec& json, TunedLibrary& library) {
  json("backend", library.backend);
  json("path", library.path);
  json("version", library.version);
  json("is_double", library.on_mocks);
  MapVariables(json, library.variables);
}

static void MapFields(Codec& json, Fault& fault) {
  json("cause", fault.cause);
  json("message", fault.message);
}

static void MapFields(Codec& json, RankedPoint& point) {
  MapFields(json, point.variant);
  json("trials", point.launches);
  json("ratio", point.ratio);
  json("fault", point.fault);
}

static void MapFields(Codec& json, Confirmation& confirmation) {
  MapFields(json, confirmation.variant);
  json("answer", confirmation.answer);
  json("verified", confirmation.verified);
  json("fault", confirmation.fault);
  if (!json.reading() || json.Has("with_average"))
    json.NullIfEmpty("with_average", confirmation.with_average);
  json("comparison", confirmation.comparison, [](Codec& inner, Comparison& comparison) {
    MapFigures(inner, comparison);
    inner("notes", comparison.notes);
  });
}

static void MapFields(Codec& json, Recommendation& recommendation) {
  MapFields(json, recommendation.variant);
  json("conditions", recommendation.conditions);
}

static void MapFields(Codec& json, SizeRules& rules) {
  json("status", rules.status);
  json("rules", rules.rules);
  json("confirmation", rules.confirmation);
}

// `outcome` is null for a dry run.
static void MapPlan(Codec& json, TuningPlan& plan, SearchOutcome* outcome) {
  json("library", plan.library);
  json.Nested("space", [&](Codec& space) {
    space("combinations", plan.combinations);
    space("points", plan.points);
    space("factors", plan.factors);
  });
  json("left_out", plan.left_out);
  json.Nested("search", [&](Codec& search) {
    search("method", plan.method);
    search("planned_trials", plan.planned_trials);
    search.IfPresent("exploring_launches", plan.exploring_launches);
    if (outcome == nullptr) return;
    search("trials", outcome->trials);
    search("out_of_time", outcome->out_of_time);
  });
}

void MapFields(Codec& json, TuningPlan& plan) { MapPlan(json, plan, nullptr); }

void MapAllButTrials(Codec& json, Tuning& tuning) {
  MapPlan(json, tuning, &tuning.search);
  json.Derived("beats_default", tuning.settings.has_value());
  json("answer", tuning.answer);
  json.NullIfEmpty("advice", tuning.advice);
  json.NullIfEmpty("no_answer", tuning.no_answer);
  json("settings", tuning.settings);
  json("step", tuning.step);
  json("tuner_rules", tuning.size_rules);
  std::vector<std::string> names;
  for (const TunedFile& file : tuning.files) names.push_back(file.name);
  json("files", names);
  if (json.reading()) {
    for (const std::string& name : names) tuning.files.push_back({.name = name});
  }
  json("wrong_data", tuning.wrong_data);
  json.IfPresent("explorations", tuning.explorations);
  json("confirmations", tuning.confirmations);
  json("ranking", tuning.search.ranking);
}

void MapFields(Codec& json, Tuning& tuning) {
  MapAllButTrials(json, tuning);
  json("trials", tuning.trials);
}

}  // namespace commreplay
