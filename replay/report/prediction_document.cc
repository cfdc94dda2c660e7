#include "replay/report/call_json.h"
#include "replay/report/json_parts.h"
#include "replay/report/prediction_report.h"

namespace commreplay {

std::string PredictionDocument(const Prediction& prediction) {
  Json document = NewDocument("predict", prediction.notes);
  document["summary"] = {{"matched_ops", prediction.matched_calls},
                         {"recorded", ToJson(prediction.recorded)},
                         {"predicted", ToJson(prediction.predicted)},
                         {"free_communication_step_us", prediction.free_step_us}};
  document["settings"] = {{"transfer_scale", prediction.transfer_scale}};
  document["world_size"] = prediction.world_size;
  Json& steps = document["steps"] = Json::array();
  for (const auto& [number, predicted_us] : prediction.predicted_steps) {
    const auto recorded = prediction.recorded_steps.find(number);
    steps.push_back(
        {{"step", OrNull(number)},
         {"recorded_us",
          recorded == prediction.recorded_steps.end() ? Json() : Json(recorded->second)},
         {"predicted_us", predicted_us}});
  }
  document["groups"] = ListOf(prediction.groups, [](const GroupPrediction& group) {
    Json entry = ToJson(group.group);
    entry["calls"] = group.calls;
    entry["transfer_us"] = group.transfer_us;
    entry["in_flight_us"] = group.exposure.in_flight_us;
    entry["exposed_us"] = group.exposure.exposed_us;
    entry["on_critical_path_us"] = group.on_critical_path_us;
    return entry;
  });
  document["late_ranks"] = ToJson(prediction.late_ranks);
  document["critical_path"] = ListOf(prediction.critical_path, [](const PathStretch& stretch) {
    return Json{{"work", Name(stretch.segment.work)},
                {"rank", stretch.segment.rank.value()},
                {"start_us", ToMicros(stretch.segment.span.start)},
                {"duration_us", ToMicros(stretch.segment.span.duration())},
                {"call", stretch.call.empty() ? Json() : Json(stretch.call)}};
  });
  if (prediction.detail) {
    return SerialiseWithCallsAndRanks(document, *prediction.detail, RunKind::kPredicted);
  }
  AddNoCallsAndRanks(document);
  return Serialise(document);
}

}  // namespace commreplay
