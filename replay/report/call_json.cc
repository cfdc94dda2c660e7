#include "replay/report/call_json.h"

#include <utility>

#include "replay/analysis/statistics.h"
#include "replay/report/document_text.h"
#include "replay/report/environment_json.h"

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
Json ComparisonToJson(const Row& row, RunKind kind) {
  const CallClass& call_class = row.call_class;

  return {{"group", call_class.group},
          {"kind", Name(call_class.kind)},
          {"bytes", call_class.size.value()},
          {"bus_bytes", call_class.bus_size.value()},
          {"recorded", ToJson(row.recorded, call_class)},
          {kind == RunKind::kReplayed ? "replayed" : "predicted", ToJson(row.replayed, call_class)},
          {"ratio", row.recorded && row.replayed
                        ? OrNull(Ratio(row.replayed->transfer_us, row.recorded->transfer_us))
                        : Json()},
          {"choices", ToJson(row.choices)}};
}

template <typename Span>
Json SpansToJson(const std::vector<Span>& spans) {
  Json::array_t list;
  list.reserve(2 * spans.size());
  for (const std::optional<TimeSpan> span : spans) {
    list.push_back(span ? Json(span->start.count()) : Json());
    list.push_back(span ? Json(span->end.count()) : Json());
  }
  return list;
}

Json ToJson(const RankResult& rank, RunKind kind) {
  Json samples = Json::array();
  for (const PassTimings& pass : rank.passes) {
    samples.push_back(
        {{"calls_ns", SpansToJson(pass.calls)}, {"steps_ns", SpansToJson(pass.steps)}});
  }
  Json entry = {{"rank", rank.rank.value()}, {"inferred", rank.inferred}};
  if (kind == RunKind::kReplayed) entry.update(ToJson(rank.environment));
  entry["calls"] = rank.calls;
  entry["streams"] = rank.streams;
  entry["stream_names"] = rank.stream_names;
  entry["steps"] = ListOf(rank.step_numbers, OrNull<int64_t>);
  entry["recorded_ns"] = SpansToJson(rank.recorded);
  entry["recorded_steps_ns"] = SpansToJson(rank.recorded_steps);
  entry["samples"] = std::move(samples);
  return entry;
}

}  // namespace

void AddNoCallsAndRanks(Json& document) {
  for (const char* key : {"classes", "calls", "all_to_all", "ranks"}) document[key] = nullptr;
}

std::string SerialiseWithCallsAndRanks(const Json& opening, const Result& result, RunKind kind) {
  DocumentWriter writer(opening);
  writer.AddList("classes", result.classes, [&](const ClassResult& row) {
    Json entry = ComparisonToJson(row, kind);
    entry["count"] = row.count;
    return entry;
  });
  writer.AddList("calls", result.calls, [&](const CallResult& call) {
    Json entry = ComparisonToJson(call, kind);
    entry["dtype"] = Name(call.type);
    entry["seq"] = OrNull(call.sequence);
    entry["step"] = OrNull(call.step);
    entry["near_timing_floor"] = call.near_timing_floor;
    entry["samples_us"] = call.transfer_samples_us;
    return entry;
  });
  writer.AddList("all_to_all", result.all_to_all, [](const AllToAllMatrix& matrix) {
    return Json{{"group", matrix.group},
                {"calls", matrix.calls},
                {"block", matrix.block},
                {"bytes", matrix.bytes}};
  });
  writer.AddList("ranks", result.ranks, [&](const RankResult& rank) { return ToJson(rank, kind); });
  return std::move(writer).Finish();
}

}  // namespace commreplay
