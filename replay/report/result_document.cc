#include "replay/analysis/statistics.h"
#include "replay/report/documents.h"
#include "replay/report/environment_json.h"
#include "replay/report/json_parts.h"

namespace commreplay {
namespace {

Json ToJson(const std::optional<CallFigures>& figures, const CallClass& call_class) {
  if (!figures) return nullptr;
  const std::optional<Bandwidth> bandwidth = BandwidthOf(call_class, figures->transfer_us);
  return {{"transfer_us", figures->transfer_us},
          {"upper_bound", figures->upper_bound},
          {"span_us", figures->span_us},
          {"mean_wait_us", figures->mean_wait_us},
          {"max_wait_us", figures->max_wait_us},
          {"last_rank", figures->last_to_arrive.value()},
          {"algbw_gbps", bandwidth ? Json(bandwidth->algorithm) : Json()},
          {"busbw_gbps", bandwidth ? Json(bandwidth->bus) : Json()}};
}

template <typename Row>
Json ComparisonToJson(const Row& row) {
  const CallClass& call_class = row.call_class;

  return {{"group", call_class.group},
          {"kind", Name(call_class.kind)},
          {"bytes", call_class.size.value()},
          {"bus_bytes", call_class.bus_size.value()},
          {"recorded", ToJson(row.recorded, call_class)},
          {"replayed", ToJson(row.replayed, call_class)},
          {"ratio", row.recorded && row.replayed
                        ? OrNull(Ratio(row.replayed->transfer_us, row.recorded->transfer_us))
                        : Json()},
          {"choices", ToJson(row.choices)}};
}

template <typename Span>
Json SpansToJson(const std::vector<Span>& spans) {
  Json list = Json::array();
  for (const std::optional<TimeSpan> span : spans) {
    list.push_back(span ? Json(span->start.count()) : Json());
    list.push_back(span ? Json(span->end.count()) : Json());
  }
  return list;
}

Json ToJson(const RankResult& rank) {
  Json samples = Json::array();
  for (const PassTimings& pass : rank.passes) {
    samples.push_back(
        {{"calls_ns", SpansToJson(pass.calls)}, {"steps_ns", SpansToJson(pass.steps)}});
  }
  Json entry = {{"rank", rank.rank.value()}, {"inferred", rank.inferred}};
  entry.update(ToJson(rank.environment));
  entry["calls"] = rank.calls;
  entry["recorded_ns"] = SpansToJson(rank.recorded);
  entry["samples"] = std::move(samples);
  return entry;
}

}  // namespace

std::string ResultDocument(const Result& result) {
  Json document = NewDocument("replay", result.notes);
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
  document["classes"] = ListOf(result.classes, [&](const ClassResult& row) {
    Json entry = ComparisonToJson(row);
    entry["count"] = row.count;
    return entry;
  });
  document["calls"] = ListOf(result.calls, [&](const CallResult& call) {
    Json entry = ComparisonToJson(call);
    entry["dtype"] = Name(call.type);
    entry["seq"] = OrNull(call.sequence);
    entry["step"] = OrNull(call.step);
    entry["near_timing_floor"] = call.near_timing_floor;
    entry["samples_us"] = call.transfer_samples_us;
    return entry;
  });
  document["ranks"] = ListOf(result.ranks, [](const RankResult& rank) { return ToJson(rank); });
  return Serialise(document);
}

}  // namespace commreplay
