#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_VARIANT_LIBRARY_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_VARIANT_LIBRARY_H_

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"
#include "replay/engine/run_options.h"
#include "replay/launch/launch.h"

namespace commreplay {

// What a variant's `library` turns out to be.
struct VariantLibrary {
  // kNccl, kRccl or kMpi.
  BackendChoice kind = BackendChoice::kNccl;
  // For the loader.
  std::string file;
  // Of Open MPI: PREFIX/bin/mpirun.
  std::filesystem::path mpirun;
};

// Tells by content. `backend` decides for a prefix that holds several. Nothing is loaded.
absl::StatusOr<VariantLibrary> FindVariantLibrary(const std::string& given, BackendChoice backend);

// The variables that make mpirun and the ranks use that Open MPI, on top of `environment`.
Variables OpenMpiVariables(const VariantLibrary& library, const Variables& environment);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_VARIANT_LIBRARY_H_
