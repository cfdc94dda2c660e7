#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TUNE_LIBRARIES_TARGET_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TUNE_LIBRARIES_TARGET_H_

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "replay/experiment/tune/confirmation.h"
#include "replay/experiment/tune/space.h"
#include "replay/plan/planner.h"

namespace commreplay {

// This folder has all that tune knows of NCCL, RCCL and Open MPI. On any other back end it searches
// the space that it is given, and recommends variables to export.

struct MpiFunction {
  // As Open MPI's parameters have it: "allreduce", "alltoallv".
  std::string name;
  bool blocking = false;

  friend auto operator<=>(const MpiFunction&, const MpiFunction&) = default;
};

// What is being tuned: a job on its libraries. Only groups of two or more count.
struct TuningTarget {
  // It has only its variables before the first trial.
  TunedLibrary library;
  GpuOptions gpu;
  // Absent if NCCL is not used.
  std::optional<std::set<Kind>> nccl_kinds;
  // The collectives that are called, each with the sizes of its groups. Absent if MPI is not used.
  std::optional<std::map<MpiFunction, std::set<int32_t>>> mpi_functions;
  // The most nodes that a group spans. Here and below they are NCCL's, where its log gave a count:
  // hosts that NVLink joins are one.
  std::optional<int32_t> hosts;
  // The kinds of which some group is on one node; spans nodes; spans them with several ranks on
  // one.
  std::set<Kind> kinds_on_one_node;
  std::set<Kind> kinds_across_nodes;
  std::set<Kind> kinds_within_and_across;
  // As in CommunicatorTransports: "NVLS", "NET/IB/GDRDMA". Empty if they are unknown.
  std::set<std::string> transports;
  // The variables on whose value the ranks disagree, which `library` therefore lacks.
  std::set<std::string> differing;
  // False if the user wants no tuner plugin, or it is not installed.
  bool allows_rules = true;
};

// What is known before a trial: any library that the options allow may be used.
TuningTarget ExpectTarget(const JobPlan& plan, const RunOptions& options,
                          const VariableMap& variables);
// `first` is a launch of the default.
TuningTarget LearnTarget(const JobPlan& plan, const RunOptions& options, const Measurement& first);

// Whether the library loads our tuner plugin, and the job has calls that a tuner steers. If so, and
// rules are allowed, the default space leaves algorithms, protocols and fewer channels to them.
bool TakesTunerPlugin(const TuningTarget& target);

// Why a rule must not ask for NVLSTree: the default's own variables overrun its buffers. Empty if
// it may, which then holds for every point of a space too.
std::string ReasonAgainstNvlsTree(const TuningTarget& target);

// Refuses a back end for which MakeSpace has no factors of its own.
absl::Status CheckHasDefaultSpace(std::string_view backend);

// The `given` factors; or, if there are none, those that suit `target`. No point can fail a call
// that the default runs, overrun a buffer or widen a list of protocols.
Space MakeSpace(std::vector<Factor> given, const TuningTarget& target);

// For MakeSpace. Candidates are not yet screened. Each screen looks at its own library's settings
// alone, and adds the remedy to a reason if the user `gave` the space.
SpaceDesign NcclCandidates(const TuningTarget& target);
SpaceDesign MpiCandidates(const TuningTarget& target);
Screen NcclScreen(const TuningTarget& target, bool gave);
Screen MpiScreen(const TuningTarget& target);
Amendment NcclAmendment(const TuningTarget& target);

// Adds the switch without which Open MPI ignores an algorithm for a blocking call, unless a factor
// sets it.
void EnableDynamicRules(std::vector<Factor>& factors);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TUNE_LIBRARIES_TARGET_H_
