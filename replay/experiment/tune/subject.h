#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TUNE_SUBJECT_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TUNE_SUBJECT_H_

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "replay/analysis/comparison/measurement.h"
#include "replay/engine/run_options.h"
#include "replay/experiment/tune/space.h"
#include "replay/plan/planner.h"

namespace commreplay {

struct MpiFunction {
  // As Open MPI's parameters have it: "allreduce", "alltoallv".
  std::string name;
  bool blocking = false;

  friend auto operator<=>(const MpiFunction&, const MpiFunction&) = default;
};

// What is being tuned: a job on its libraries. Only groups of two or more count.
struct Subject {
  // As in Measurement. Empty before the first trial.
  std::string backend;
  std::string library_path;
  std::string library_version;
  bool on_mocks = false;
  GpuOptions gpu;
  // The libraries' variables that are in effect by default.
  VariableMap base;

  // Absent if NCCL is not used.
  std::optional<std::set<Kind>> nccl_kinds;
  // The collectives that are called, each with the sizes of its groups. Absent if MPI is not used.
  std::optional<std::map<MpiFunction, std::set<int32_t>>> mpi_functions;
  // The most hosts that a group spans.
  std::optional<int32_t> hosts;
  // The kinds of which some group has several ranks on a host.
  std::set<Kind> kinds_within_hosts;
};

// What is known before a trial: any library that the options allow may be used.
Subject ExpectSubject(const JobPlan& plan, const RunOptions& options, const VariableMap& variables);
// `first` is a launch of the default.
Subject LearnSubject(const JobPlan& plan, const RunOptions& options, const Measurement& first);

// Whether NCCL, RCCL or Open MPI would read it.
bool IsLibraryVariable(const std::string& name);
// For a value of Measurement::environment.
bool HoldsOnAllRanks(const std::string& value);
}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TUNE_SUBJECT_H_
