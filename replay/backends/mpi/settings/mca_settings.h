#ifndef COMMREPLAY_REPLAY_BACKENDS_MPI_SETTINGS_MCA_SETTINGS_H_
#define COMMREPLAY_REPLAY_BACKENDS_MPI_SETTINGS_MCA_SETTINGS_H_

#include <optional>
#include <set>
#include <span>
#include <vector>

#include "replay/backends/settings/finding.h"
#include "replay/backends/settings/requests.h"
#include "replay/coordinator/mca_parameters.h"
#include "trace_schema/model/kind.h"

namespace commreplay {

// The kinds that a job issues in each of MPI's two forms, which different parameters steer.
struct MpiCallForms {
  std::set<Kind> blocking;
  std::set<Kind> non_blocking;
};

// The parameter files of the Open MPI that described `parameters`, the strongest first.
std::vector<SettingsFile> ReadMcaFiles(const McaParameters& parameters);

// Sets what `variables` and `files` ask for beside what Open MPI took. Leaves out what concerns
// only the launcher. Settings come by name, each before those that it overrides.
VettedSettings VetMcaSettings(const RequestedVariables& variables,
                              std::span<const SettingsFile> files, const McaParameters& parameters,
                              const std::optional<MpiCallForms>& calls);

// Removes what commreplay sets by itself when it starts mpirun.
void DropLaunchDefaults(std::vector<Setting>& settings);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_MPI_SETTINGS_MCA_SETTINGS_H_
