#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_VARIANT_RESOLVER_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_VARIANT_RESOLVER_H_

#include <map>
#include <set>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "replay/experiment/trials/variant.h"
#include "replay/experiment/trials/variant_library.h"
#include "replay/launch/launcher/launch_setup.h"
#include "replay/launch/launcher/library_probe.h"
#include "replay/plan/planner.h"

namespace commreplay {

// A variant on top of the command line: all that it takes to launch it.
struct ResolvedVariant {
  RunOptions run;
  LaunchOptions launch;
  LaunchSetup setup;
  ProbedLibraries libraries;
  // Which libraries will carry calls. With a launcher, hosts are taken to have GPUs.
  bool uses_nccl = false;
  bool uses_mpi = false;
  // Whether the variant names them, so that a trial must be seen to load them.
  bool names_nccl = false;
  bool names_mpi = false;
  // Variables that are set only in order to load its Open MPI.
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
  absl::Status UseLibrary(const std::string& given, ResolvedVariant& resolved);
  absl::Status Probe(ResolvedVariant& resolved);
  absl::Status CheckNccl(ResolvedVariant& resolved, const std::set<Kind>& kinds) const;

  const JobPlan& plan_;
  const RunOptions run_;
  const LaunchOptions launch_;
  std::map<std::string, VariantLibrary> found_;
  std::map<std::string, ProbedLibraries> probed_;
  std::map<std::string, ResolvedVariant> resolved_;
};

// All that a variant sets, without its name. It may hold secrets.
std::string DefinitionOf(const Variant& variant);

// A message about settings, without the claim that --env gave those of the variant.
std::string AttributeToVariant(std::string message, const Variant& variant);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_VARIANT_RESOLVER_H_
