#ifndef COMMREPLAY_REPLAY_RESULT_NCCL_TESTS_RUN_H_
#define COMMREPLAY_REPLAY_RESULT_NCCL_TESTS_RUN_H_

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/result/sweep_result.h"

namespace commreplay {

struct NcclTestsRow {
  SweepRow row;
  // The means of a call, out of place and in place.
  double time_us = 0;
  std::optional<double> in_place_us;
  // Its check found wrong values.
  bool wrong = false;
  // Out of place.
  std::optional<Bandwidth> bandwidth;
  std::optional<Expectation> expected;
};

inline void MapFields(Codec& json, NcclTestsRow& row) {
  MapFields(json, row.row.series);
  MapSize(json, "bytes", row.row.size);
  json("time_us", row.time_us);
  json("in_place_us", row.in_place_us);
  MapBandwidth(json, row.bandwidth);
  json("wrong", row.wrong);
  json("expected", row.expected);
}

// One run of a program of nccl-tests. It holds nothing of the run's command or environment.
struct NcclTestsRun {
  std::string source;
  // Of its first row, in text.
  std::optional<int64_t> line;
  // Those of one group. Absent if neither the list of devices nor the figures show it.
  std::optional<int32_t> ranks;
  // By rank. Empty unless all are listed.
  std::vector<std::string> hosts;
  // Those that are listed. It is not stored.
  KnownHosts listed_hosts;
  // Each is empty if unknown.
  std::string device;
  std::string library_version;
  // Such as "iterations", by name.
  std::map<std::string, std::string> options;
  // At least one, and all of one kind.
  std::vector<NcclTestsRow> rows;
  std::optional<KnownMachine> machine;

  const SweptCall& call() const { return rows.front().row.series.call; }
  // "a.txt" or "a.txt:14".
  std::string Place() const { return line ? fmt::format("{}:{}", source, *line) : source; }
  Bytes BusSizeOf(const NcclTestsRow& row) const;
};

inline void MapFields(Codec& json, NcclTestsRun& run) {
  json("file", run.source);
  json("line", run.line);
  json.Derived("collective", std::string(Name(run.call())));
  json("ranks", run.ranks);
  json.NullIfEmpty("hosts", run.hosts);
  json.NullIfEmpty("device", run.device);
  json.NullIfEmpty("library_version", run.library_version);
  json("options", run.options);
  json("machine", run.machine);
  json("rows", run.rows);
}

// The runs in the text and JSON files of `paths`, and in their folders. Other files give none.
absl::StatusOr<std::vector<NcclTestsRun>> ReadNcclTests(std::span<const std::string> paths,
                                                        Notes& notes);

// Refuses runs whose data was wrong.
absl::Status CheckRightData(std::span<const NcclTestsRun> runs);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_RESULT_NCCL_TESTS_RUN_H_
