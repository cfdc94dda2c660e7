#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_ALTERED_TRIALS_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_ALTERED_TRIALS_H_

#include <functional>
#include <utility>

#include "replay/experiment/trials/trials.h"

namespace commreplay {

// Makes one change to every round that it is asked for.
class AlteredTrials final : public Trials {
 public:
  // `trials` outlives it.
  AlteredTrials(Trials& trials, std::function<void(Round&)> alter)
      : trials_(trials), alter_(std::move(alter)) {}

  absl::StatusOr<std::vector<Trial>> Run(const Round& asked,
                                         std::span<const Variant> variants) override {
    Round round = asked;
    alter_(round);
    return trials_.Run(round, variants);
  }
  void Expect(int64_t trials) override { trials_.Expect(trials); }
  double TimeSpent() const override { return trials_.TimeSpent(); }
  const std::vector<Trial>& history() const override { return trials_.history(); }

 private:
  Trials& trials_;
  const std::function<void(Round&)> alter_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_ALTERED_TRIALS_H_
