#include "replay/report/result_document.h"

#include "replay/analysis/statistics.h"
#include "replay/report/call_json.h"
#include "replay/report/documents.h"
#include "replay/report/environment_json.h"
#include "replay/report/json_parts.h"
#include "replay/report/shortfall_json.h"

namespace commreplay {

std::string ResultDocument(const Result& result) { return ResultDocument(result, std::nullopt); }

std::string ResultDocument(const Result& result, const std::optional<Shortfall>& shortfall) {
  Json document = NewDocument("replay", result.notes);
  document["partial"] = ToJson(shortfall);
  document["summary"] = {{"matched_ops", result.calls.size()},
                         {"verified", OrNull(result.verified)},
                         {"recorded", ToJson(result.recorded)},
                         {"replayed", ToJson(result.replayed)},
                         {"transfer_ratio", OrNull(result.transfer_ratio)}};
  document["settings"] = {{"pace", Name(result.pace)}};
  document["settings"].update(ToJson(result.options));
  document["world_size"] = result.ranks.size();
  document["wrong_outputs"] = result.wrong_outputs;
  document["recorded_on"] = ToJson(result.recorded_on);
  document["groups"] = ListOf(result.groups, [](const Group& group) { return ToJson(group); });
  document["iterations"] =
      ListOf(result.iterations, [](const Totals& totals) { return ToJson(totals); });
  document["steps"] = ListOf(result.steps, [](const StepResult& step) {
    return Json{{"step", OrNull(step.number)},
                {"recorded_us", OrNull(step.recorded_us)},
                {"replayed_us", step.replayed_us},
                {"ratio", OrNull(Ratio(step.replayed_us, step.recorded_us))},
                {"samples_us", step.samples_us}};
  });
  return SerialiseWithCallsAndRanks(document, result, RunKind::kReplayed);
}

}  // namespace commreplay
