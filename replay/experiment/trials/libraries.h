#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_LIBRARIES_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_LIBRARIES_H_

#include <algorithm>
#include <set>
#include <string>

#include "replay/experiment/trials/variant_resolver.h"

namespace commreplay {

// All that the trials know of NCCL, RCCL and Open MPI. For any other back end, a variant's library
// is a file for --library, and its settings are checked only by the ranks.

// By the variables that its traits say it reads.
bool TakesNcclSettings(const BackendTraits& backend);
bool TakesMcaSettings(const BackendTraits& backend);
inline bool HasKnownSettings(const BackendTraits& backend) {
  return TakesNcclSettings(backend) || TakesMcaSettings(backend);
}

// Whether NCCL, RCCL or Open MPI would read it.
bool IsLibraryVariable(const std::string& name);

// The back end changes it in order to read the library's log, so ranks report another value.
bool IsChangedByBackend(const std::string& variable);

// Makes `resolved` load the library at `given`, which is told by its content. Nothing is loaded.
absl::Status UseLibrary(const std::string& given, ResolvedVariant& resolved);

// Fills in the back ends and the libraries that `resolved` will use, as `found` shows them. Refuses
// what is sure to fail, and notes the settings that will have no effect.
absl::Status CheckLibraries(const JobPlan& plan, const Variant& variant,
                            const ProbedLibraries& found, ResolvedVariant& resolved);

// On the variables of `variant` that reached a rank in vain.
Notes NotesOnUnreadVariables(const Variant& variant, const RankEnvironment& rank);

// What a job will ask of its libraries, as far as its plan tells without a launch. `for_gpus` is as
// in JobNeeds.
BackendAssignment ExpectBackends(const JobPlan& plan, BackendChoice choice,
                                 const BackendType* for_gpus);

// Calls `visit` for each call of `rank` in a group of two or more on one of the `fabrics`.
template <typename Visit>
void ForEachSharedCall(const RankPlan& rank, const std::vector<Fabric>& fabrics, Visit visit) {
  for (const PlannedCall& call : rank.calls) {
    const PlannedCommunicator& group = rank.communicators[call.communicator];
    if (group.size() > 1 && std::ranges::count(fabrics, group.fabric) > 0) visit(call, group);
  }
}

std::set<Kind> KindsGivenTo(const BackendType& type, const JobPlan& plan,
                            const BackendAssignment& backends);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_LIBRARIES_H_
