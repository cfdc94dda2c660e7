#include <algorithm>

#include "replay/report/environment_json.h"
#include "replay/report/json_parts.h"
#include "replay/report/shortfall_json.h"
#include "replay/report/sweep_report.h"

namespace commreplay {
namespace {

template <typename Number>
Json NumbersOrNull(const std::vector<Number>& numbers) {
  return numbers.empty() ? Json() : ListOf(numbers, [](Number number) { return number.value(); });
}

Json ToJson(const RowResult& result) {
  const auto& [series, size] = result.row;
  const Kind kind = series.call.kind;
  const std::optional<Bandwidth>& bandwidth = result.bandwidth;
  return {{"collective", Name(kind)},
          {"pattern", kind == Kind::kSend ? Json(Name(series.call)) : Json()},
          {"dtype", kind != Kind::kBarrier ? Json(Name(series.type)) : Json()},
          {"op", Info(kind).reduces ? Json(Name(series.reduce_op)) : Json()},
          {"root", series.call.has_root() ? Json(series.root.value()) : Json()},
          {"bytes", size.value()},
          {"bus_bytes", result.bus_size.value()},
          {"uneven", result.uneven},
          {"min_us", result.time_us.min},
          {"p50_us", result.time_us.p50},
          {"p75_us", result.time_us.p75},
          {"p95_us", result.time_us.p95},
          {"max_us", result.time_us.max},
          {"mean_us", result.mean_us},
          {"algbw_gbps", bandwidth ? Json(bandwidth->algorithm) : Json()},
          {"busbw_gbps", bandwidth ? Json(bandwidth->bus) : Json()},
          {"choices", ToJson(result.choices)},
          {"samples_us", result.samples_us}};
}

Json SettingsToJson(const SweepResult& result) {
  const SweepSettings& settings = result.settings;
  Json json = ToJson(result.options);
  json.update(Json{{"blocking", settings.blocking},
                   {"timed_calls", settings.timed_calls},
                   {"warmup_calls", settings.warmup_calls},
                   {"in_place", settings.in_place},
                   {"splits", NumbersOrNull(settings.weights)},
                   {"splits_divide_output", settings.weights_divide_output},
                   {"src_ranks", NumbersOrNull(settings.sources)},
                   {"dst_ranks", NumbersOrNull(settings.destinations)}});
  return json;
}

}  // namespace

std::string SweepDocument(const SweepResult& result, const std::optional<Shortfall>& shortfall) {
  const Kind kind = result.rows.front().row.series.call.kind;
  const bool has_one_kind = std::ranges::all_of(
      result.rows, [&](const RowResult& each) { return each.row.series.call.kind == kind; });
  Json document = NewDocument("bench", result.notes);
  document["partial"] = ToJson(shortfall);
  document["collective"] = has_one_kind ? Json(Name(kind)) : Json();
  document["world_size"] = result.settings.world_size;
  document["group_size"] = result.settings.group_size();
  document["verified"] = OrNull(result.verified);
  document["wrong_outputs"] = result.wrong_outputs;
  document["settings"] = SettingsToJson(result);
  document["groups"] = ListOf(result.groups, [](const Group& group) { return ToJson(group); });
  document["rows"] = ListOf(result.rows, [](const RowResult& row) { return ToJson(row); });
  int32_t rank = 0;
  document["ranks"] = ListOf(result.ranks, [&](const RankEnvironment& environment) {
    Json entry = {{"rank", rank++}};
    entry.update(ToJson(environment));
    return entry;
  });
  return Serialise(document);
}

}  // namespace commreplay
