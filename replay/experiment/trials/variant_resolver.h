#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_VARIANT_RESOLVER_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_VARIANT_RESOLVER_H_

#include <map>
#include <set>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "replay/backends/registry/registry.h"
#include "replay/launch/launch_options.h"
#include "replay/launch/library_probe.h"
#include "replay/plan/planner.h"
#include "replay/result/experiment/trial.h"

namespace commreplay {

// The library that a variant names, which a trial must be seen to load.
struct NamedLibrary {
  // Null if it names none.
  const BackendType* backend = nullptr;
  std::string path;
  // Empty if unknown.
  std::string version;
};

// A variant on top of the command line: all that it takes to launch it.
struct ResolvedVariant {
  RunOptions run;
  LaunchOptions launch;
  LaunchSetup setup;
  NamedLibrary named;
  BackendAssignment backends;
  // Those that the ranks will load, as far as this host can tell.
  std::set<std::string> library_files;
  // Variables that are set only in order to load its library.
  std::set<std::string> implied;
  Notes notes;
};

// Finds and checks the libraries and settings of variants. It starts no ranks.
class VariantResolver {
 public:
  // `plan` outlives this. The scratch directory of `launch` need only be on this host.
  VariantResolver(const JobPlan& plan, RunOptions run, LaunchOptions launch);

  // Refuses one that is sure to fail. The result lives as long as this.
  absl::StatusOr<const ResolvedVariant*> Resolve(const Variant& variant);

  // Also refuses variants that cannot be compared with each other.
  absl::StatusOr<Notes> Vet(std::span<const Variant> variants);

 private:
  absl::StatusOr<ResolvedVariant> ResolveAnew(const Variant& variant);

  const JobPlan& plan_;
  const RunOptions run_;
  const LaunchOptions launch_;
  std::map<std::string, ProbedLibraries> probed_;
  // These two are by a variant's definition, which has only fingerprints of some values.
  std::map<std::string, ResolvedVariant> resolved_;
  std::map<std::string, Variables> values_;
};

// Null if the rank did not use that back end.
const BackendInfo* BackendOn(const RankEnvironment& rank, const BackendType& backend);

// An error unless every rank had the variant's variables and loaded its library, since the timings
// would then be of something else. The notes name what reached the ranks in vain.
absl::StatusOr<Notes> ReadBackVariant(const Variant& variant, const ResolvedVariant& resolved,
                                      std::span<const RankTimings> ranks);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_VARIANT_RESOLVER_H_
