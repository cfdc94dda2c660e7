#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_TRIALS_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_TRIALS_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/result/experiment/trial.h"

namespace commreplay {

struct CheckedJob;
struct JobPlan;

// One launch of each of some variants. With a variant's name it identifies a trial.
struct Round {
  // What the round is for: "compare", "bisect", "search", "confirm".
  std::string stage;
  int32_t number = 0;
  bool verify = false;
  // Another job than the experiment's own, if set. All rounds of a stage have the same one.
  const CheckedJob* job = nullptr;
  const JobPlan* plan = nullptr;
  // In place of the command line's.
  std::optional<GapWork> gap_work;
  // Reads NCCL's log even under --choices off, since only that tells its nodes and transports.
  bool learns_choices = false;
  // Texts of rules for the tuner plugin, which the variants load. Each launch tries them all.
  std::span<const std::string> rule_sets;
};

// Runs the trials of an experiment, and stores each as it ends. A trial that is already stored is
// not run again. So a procedure that depends on nothing but its trials resumes by starting over.
class Trials {
 public:
  virtual ~Trials() = default;

  // Launches the variants in a shuffled order, and returns their trials in the order given. An
  // error ends the experiment; a trial that fails is none.
  virtual absl::StatusOr<std::vector<Trial>> Run(const Round& round,
                                                 std::span<const Variant> variants) = 0;

  // For the display of the time left: about how many more trials may be asked for.
  virtual void Expect(int64_t trials) = 0;

  // The share of the time budget that the trials returned so far have taken; 0 without a budget.
  virtual double TimeSpent() const = 0;

  // All that Run has returned, in the order in which they ran.
  virtual const std::vector<Trial>& history() const = 0;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_TRIALS_H_
