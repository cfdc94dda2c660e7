#include "replay/report/html/stored_run.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "replay/report/html/view_parts.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

constexpr size_t kLongestName = 60;
// Thirty years. Sums of times below it stay finite.
constexpr double kLongestTimeNs = 1e18;

using Intervals = std::vector<std::optional<Interval>>;

std::vector<StoredEntry> EntriesOf(const Json& document, const UnparsedLists& lists,
                                   const char* key) {
  std::vector<StoredEntry> entries;
  for (const Json& tree : Items(Optional(document, key))) entries.emplace_back(&tree);
  if (const auto unparsed = lists.find(key); unparsed != lists.end()) {
    for (const std::string_view text : unparsed->second) entries.emplace_back(text);
  }
  return entries;
}

std::vector<StoredGroup> ReadGroups(const Json& list) {
  std::vector<StoredGroup> groups;
  std::map<std::string, int> uses;
  for (const Json& entry : Items(list)) {
    StoredGroup& group = groups.emplace_back(StoredGroup{
        Clipped(entry.at("name"), kLongestName), Clipped(entry.at("description"), kLongestName)});
    for (const Json& rank : Items(entry.at("ranks"))) {
      group.members.emplace_back(rank.get<int32_t>());
    }
    ++uses[group.label];
  }
  for (StoredGroup& group : groups) {
    if (uses[group.label] > 1) group.label += fmt::format("@{}", group.members.at(0));
  }
  return groups;
}

size_t MedianIteration(const Json& document) {
  const Json::array_t& iterations = Items(Optional(document, "iterations"));
  if (iterations.empty()) return 0;
  return Heaviest(iterations.size(), iterations.size() / 2 + 1,
                  [&](size_t index) { return iterations[index].at("step_us").get<double>(); })
      .back();
}

std::optional<StoredFigures> ReadFigures(const Json& entry) {
  if (entry.is_null()) return std::nullopt;
  const Json& busbw = entry.at("busbw_gbps");
  return StoredFigures{{.transfer_us = entry.at("transfer_us").get<double>(),
                        .mean_wait_us = entry.at("mean_wait_us").get<double>(),
                        .last_to_arrive = GlobalRank(entry.at("last_rank").get<int32_t>()),
                        .upper_bound = entry.at("upper_bound").get<bool>()},
                       busbw.is_null() ? std::nullopt : std::optional(busbw.get<double>())};
}

absl::StatusOr<std::vector<StoredRow>> ReadRows(const std::vector<StoredEntry>& list,
                                                const StoredRun& run) {
  std::vector<StoredRow> rows;
  rows.reserve(list.size());
  for (const StoredEntry& stored : list) {
    const Json entry = stored.Read();
    StoredRow& row = rows.emplace_back(StoredRow{
        .entry = stored,
        .group = entry.at("group").get<size_t>(),
        .kind = Clipped(entry.at("kind"), kLongestName),
        .bytes = entry.at("bytes").get<int64_t>(),
        .count = entry.value("count", int64_t{1}),
        .figures = {ReadFigures(entry.at("recorded")), ReadFigures(entry.at(run.replayed_key))}});
    if (row.group >= run.groups.size()) return DamagedResultError("a call has no group");
    for (const Side side : kSides) {
      if (!row.figures[side]) continue;
      const double transfer_us = row.figures[side]->call.transfer_us;
      if (std::abs(transfer_us) > kLongestTimeNs || row.count < 1 || row.count > INT32_MAX) {
        return DamagedResultError("a call's figures are out of range");
      }
      row.shown_transfer_us[side] = transfer_us;
    }
    if (const Json& samples = Optional(entry, "samples_us"); !samples.empty()) {
      row.shown_transfer_us[kReplayed] = samples.at(run.iteration).get<double>();
    }
  }
  return rows;
}

absl::StatusOr<Intervals> ReadIntervals(const Json& list) {
  const Json::array_t& times = Items(list);
  Intervals intervals((times.size() + 1) / 2);
  for (size_t index = 0; index < intervals.size(); ++index) {
    if (times[2 * index].is_null()) continue;
    const Interval interval{times[2 * index].get<double>(), times.at(2 * index + 1).get<double>()};
    if (std::max(std::abs(interval.start_ns), std::abs(interval.end_ns)) > kLongestTimeNs) {
      return DamagedResultError("a time is out of range");
    }
    intervals[index] = {interval.start_ns, std::max(interval.start_ns, interval.end_ns)};
  }
  return intervals;
}

// Where a release stored no streams, each group stands for one.
std::vector<size_t> ReadStreams(const Json& entry, const StoredRun& run, StoredRank& rank) {
  std::vector<size_t> streams;
  for (const Json& name : Items(Optional(entry, "stream_names"))) {
    rank.stream_names.push_back(Clipped(name, kLongestName));
  }
  if (entry.contains("streams")) return entry.at("streams").get<std::vector<size_t>>();
  std::map<size_t, size_t> stream_of_group;
  for (const Json& call : Items(entry.at("calls"))) {
    const size_t group = run.calls.at(call.get<size_t>()).group;
    const auto [place, is_new] = stream_of_group.emplace(group, rank.stream_names.size());
    if (is_new) rank.stream_names.push_back("group " + run.groups[group].label);
    streams.push_back(place->second);
  }
  return streams;
}

std::vector<Interval> Consecutive(const Intervals& steps) {
  std::vector<Interval> consecutive;
  for (const std::optional<Interval>& step : steps) {
    if (!step) continue;
    const double start =
        consecutive.empty() ? step->start_ns : std::max(step->start_ns, consecutive.back().end_ns);
    consecutive.push_back({start, std::max(start, step->end_ns)});
  }
  return consecutive;
}

absl::StatusOr<StoredRank> ReadRank(const Json& entry, const StoredRun& run) {
  StoredRank rank{.inferred = entry.value("inferred", false)};
  const std::vector<size_t> streams = ReadStreams(entry, run, rank);
  const Json::array_t& calls = Items(entry.at("calls"));
  const Json& sample = entry.at("samples").at(run.iteration);
  const BySide<const Json*> call_times = {&entry.at("recorded_ns"), &sample.at("calls_ns")};
  const BySide<const Json*> step_times = {&Optional(entry, "recorded_steps_ns"),
                                          &sample.at("steps_ns")};
  for (const Side side : kSides) {
    CR_ASSIGN_OR_RETURN(const Intervals steps, ReadIntervals(*step_times[side]));
    rank.steps[side] = Consecutive(steps);
    CR_ASSIGN_OR_RETURN(const Intervals times, ReadIntervals(*call_times[side]));
    rank.calls[side].reserve(
        std::ranges::count_if(times, [](const auto& time) { return time.has_value(); }));
    for (size_t index = 0; index < times.size(); ++index) {
      if (!times[index]) continue;
      PlacedCall timed{*times[index], calls.at(index).get<size_t>(), streams.at(index)};
      if (timed.stream >= rank.stream_names.size()) {
        return DamagedResultError("a call has no stream");
      }
      if (const auto& transfer_us = run.calls.at(timed.call).shown_transfer_us[side]) {
        const double duration_ns = timed.end_ns - timed.start_ns;
        timed.wait_ns = std::clamp(std::round(duration_ns - 1e3 * *transfer_us), 0.0, duration_ns);
      }
      rank.calls[side].push_back(timed);
    }
    std::ranges::stable_sort(rank.calls[side], {}, &PlacedCall::start_ns);
  }
  return rank;
}

}  // namespace

Json StoredEntry::Read() const { return tree_ != nullptr ? *tree_ : Json::parse(text_); }

absl::StatusOr<StoredRun> ReadStoredRun(const Json& document, const UnparsedLists& lists) {
  StoredRun run{.replayed_key = document.at("document") == "predict" ? "predicted" : "replayed",
                .iteration = MedianIteration(document),
                .groups = ReadGroups(document.at("groups"))};
  CR_ASSIGN_OR_RETURN(run.calls, ReadRows(EntriesOf(document, lists, "calls"), run));
  CR_ASSIGN_OR_RETURN(run.classes, ReadRows(EntriesOf(document, lists, "classes"), run));
  if (run.replayed_key == "replayed" && !document.contains("ranks")) {
    return DamagedResultError("it has no ranks");
  }
  for (const StoredEntry& stored : EntriesOf(document, lists, "ranks")) {
    Json entry = stored.Read();
    if (entry.at("rank") != run.ranks.size()) return DamagedResultError("a rank is missing");
    CR_ASSIGN_OR_RETURN(StoredRank rank, ReadRank(entry, run));
    run.ranks.push_back(std::move(rank));
    for (const char* key :
         {"calls", "streams", "steps", "recorded_ns", "recorded_steps_ns", "samples"}) {
      if (const auto list = entry.find(key); list != entry.end()) *list = nullptr;
    }
    run.environments.push_back(std::move(entry));
  }
  return run;
}

}  // namespace commreplay
