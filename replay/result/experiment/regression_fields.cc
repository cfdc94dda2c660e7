// How the document of regress is stored.

#include "replay/result/experiment/regression.h"

namespace commreplay {

std::string_view Name(Ending ending) {
  return WordFor(
      ending, {"clear", "max_rounds", "time_budget", "not_measured", "wrong_data", "out_of_reach"});
}

static void MapFields(Codec& json, Outcome& outcome) {
  MapFields(json, outcome.comparison);
  json("rounds", outcome.rounds);
  json("ending", outcome.ending);
  json.NullIfEmpty("advice", outcome.advice);
  json.IfPresent("more_rounds", outcome.more_rounds);
}

static void MapFields(Codec& json, Bisection& bisection) {
  json("answer", bisection.answer);
  json.NullIfEmpty("first_slow", bisection.first_slow);
  json("suspects", bisection.suspects);
}

static void MapFields(Codec& json, Reproducer& reproducer) {
  json("answer", reproducer.answer);
  json.NullIfEmpty("file", reproducer.file);
  json.NullIfEmpty("command", reproducer.command);
  json("tries", reproducer.tries, [](Codec& entry, ReproducerTry& each) {
    entry("contents", each.contents);
    entry("pace", each.pace);
    entry("calls", each.calls);
    entry("comparison", each.outcome);
  });
}

void MapAllButTrials(Codec& json, Regression& regression) {
  json("verdict", regression.verdict);
  json.Nested("settings", [&](Codec& settings) {
    settings("threshold", regression.rule.comparison.threshold);
    settings("error_rate", regression.rule.comparison.error_rate);
    settings("max_rounds", regression.rule.max_rounds);
    settings.IfPresent("min_rounds", regression.rule.min_rounds);
    settings("verify", regression.verify);
  });
  json("baseline", regression.baseline);
  json("candidates", regression.candidates);
  json("comparisons", regression.outcomes);
  json("bisection", regression.bisection);
  json("reproducer", regression.reproducer);
  json.IfPresent("bug_report", regression.bug_report);
}

void MapFields(Codec& json, Regression& regression) {
  MapAllButTrials(json, regression);
  json("trials", regression.trials);
}

}  // namespace commreplay
