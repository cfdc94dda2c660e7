#include "replay/analysis/comparison/stored_comparison.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

// The rank-sum interval holds a ratio for each pair of launches.
constexpr size_t kMostRepeats = 1000;
// Each launch describes each of its ranks.
constexpr size_t kMostRanksInRepeats = 1 << 19;

struct TimedRow {
  const NcclTestsRun* run = nullptr;
  double time_us = 0;
};

using RowsOfSide = std::map<SweepRow, std::vector<TimedRow>>;

RowsOfSide RowsOfRuns(std::span<const NcclTestsRun> runs) {
  RowsOfSide rows;
  for (const NcclTestsRun& run : runs) {
    for (const NcclTestsRow& row : run.rows) rows[row.row].push_back({&run, row.time_us});
  }
  return rows;
}

SweepResult SweepLike(const NcclTestsRun& run) {
  const int32_t ranks = run.ranks.value_or(1);
  SweepResult sweep{.settings = {.world_size = ranks},
                    .groups = {{.name = "bench", .members = FirstRanks(ranks)}}};
  for (int32_t rank = 0; rank < ranks; ++rank) {
    sweep.ranks.push_back(
        {.host = run.hosts.empty() ? "" : run.hosts[rank],
         .device_backend = BackendInfo{
             .name = "nccl", .library_version = run.library_version, .device = run.device}});
  }
  return sweep;
}

absl::StatusOr<std::vector<StoredLaunch>> LaunchesOfRows(const RowsOfSide& rows, Notes& notes) {
  size_t count = std::min(
      kMostRepeats, kMostRanksInRepeats / rows.begin()->second.front().run->ranks.value_or(1));
  size_t most = 0;
  for (const auto& [row, times] : rows) {
    count = std::min(count, times.size());
    most = std::max(most, times.size());
  }
  std::vector<StoredLaunch> launches;
  for (size_t index = 0; index < count; ++index) {
    const NcclTestsRun& first = *rows.begin()->second[index].run;
    SweepResult sweep = SweepLike(first);
    for (const auto& [row, times] : rows)
      sweep.rows.push_back({.row = row, .samples_us = {times[index].time_us}});
    StoredLaunch& launch = launches.emplace_back();
    CR_ASSIGN_OR_RETURN(launch, CheckedLaunchOf(sweep));
    launch.path = first.Place();
    for (const auto& [name, value] : first.options) launch.measurement.environment[name] = value;
  }
  if (most > count) {
    AddNote(notes, NoteCode::kRowsSkipped,
            fmt::format("{} repeats its sizes unevenly or too often, so only the first {} of "
                        "each {} compared.",
                        launches.front().path, Counted(static_cast<int64_t>(count), "row"),
                        count == 1 ? "is" : "are"));
  }
  return launches;
}

}  // namespace

absl::StatusOr<std::array<std::vector<StoredLaunch>, 2>> LaunchesOfNcclTests(
    std::span<const NcclTestsRun> baseline, std::span<const NcclTestsRun> candidate, Notes& notes) {
  const NcclTestsRun& first = baseline.front();
  for (const std::span<const NcclTestsRun> runs : {baseline, candidate}) {
    CR_RETURN_IF_ERROR(CheckRightData(runs));
    const auto other = std::ranges::find_if(
        runs, [&](const NcclTestsRun& run) { return run.ranks != first.ranks; });
    if (other == runs.end()) continue;
    const auto ranks = [](const NcclTestsRun& run) {
      return run.ranks ? Counted(*run.ranks, "rank") : "an unknown number of ranks";
    };
    return InputError(
        "{} is of {} and {} of {}, so their times cannot be compared; commreplay inspect sets each "
        "beside what is expected",
        first.Place(), ranks(first), other->Place(), ranks(*other));
  }
  RowsOfSide before = RowsOfRuns(baseline);
  RowsOfSide after = RowsOfRuns(candidate);
  const size_t unshared =
      std::erase_if(before, [&](const auto& row) { return !after.contains(row.first); }) +
      std::erase_if(after, [&](const auto& row) { return !before.contains(row.first); });
  if (before.empty()) {
    return InputError(
        "{} ({}) and {} ({}) share no row of one collective, type and size; run the same test on "
        "both sides",
        first.source, Name(first.call()), candidate.front().source, Name(candidate.front().call()));
  }
  if (unshared > 0) {
    AddNote(notes, NoteCode::kRowsSkipped,
            fmt::format("Rows that only one side has are not compared: {}.", unshared));
  }
  std::array<std::vector<StoredLaunch>, 2> launches;
  CR_ASSIGN_OR_RETURN(launches[0], LaunchesOfRows(before, notes));
  CR_ASSIGN_OR_RETURN(launches[1], LaunchesOfRows(after, notes));
  return launches;
}

}  // namespace commreplay
