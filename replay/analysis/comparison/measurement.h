#ifndef COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_MEASUREMENT_H_
#define COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_MEASUREMENT_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "replay/backends/backend_info.h"
#include "trace_schema/model/kind.h"
#include "trace_schema/model/note.h"

namespace commreplay {

// A (group, kind, size) class, in terms that hold from one run to the next.
struct ClassId {
  // The group's name, and its first rank, since groups may share a name.
  std::string group;
  GlobalRank first_rank;
  Kind kind = Kind::kBarrier;
  Bytes size;

  friend auto operator<=>(const ClassId&, const ClassId&) = default;
};

struct ClassTime {
  ClassId id;
  int32_t group_size = 0;
  // The number of hosts that the group's members ran on.
  int32_t group_hosts = 0;
  // Calls in one pass over the trace.
  int64_t count = 0;
  // Of all those calls together; the median over iterations. Absent if calls were not timed.
  std::optional<double> transfer_us;
  std::vector<AlgorithmChoice> choices;
};

// What comparisons need of one launch.
struct Measurement {
  // The result's replayed step: the median of the samples, one for each iteration.
  double step_us = 0;
  std::vector<double> step_samples_us;
  // Passes over the trace have this many steps.
  int32_t steps = 1;
  // By id.
  std::vector<ClassTime> classes;
  std::optional<bool> verified;
  // "nccl", "rccl" or "mpi", for the job's GPU groups if it has any; and that library.
  std::string backend;
  std::string library_path;
  std::string library_version;
  // What else could explain a difference, by name: "device", "driver", "network", "hosts", "pace",
  // "NCCL_ALGO". Settings have their effective values. Where ranks differ, the values are listed.
  std::map<std::string, std::string> environment;
  Notes notes;
};

struct Result;

Measurement MeasurementOf(const Result& result);

// For each class of that measurement, the time of all its calls in each iteration.
std::vector<std::vector<double>> ClassSamplesOf(const Result& result);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_MEASUREMENT_H_
