#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_VARIANT_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_VARIANT_H_

#include <map>
#include <optional>
#include <string>

#include "replay/backends/gpu_options.h"

namespace commreplay {

// One way to run a job. What it leaves out is as the command line has it.
struct Variant {
  // For people. Unique in an experiment.
  std::string name;
  // NCCL, RCCL or Open MPI: a file, a prefix or a Python environment.
  std::string library;
  // They override inherited ones, and those of --env, on every rank.
  std::map<std::string, std::string> variables;
  std::optional<Registration> registration;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_VARIANT_H_
