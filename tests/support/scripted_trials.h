#ifndef COMMREPLAY_TESTS_SUPPORT_SCRIPTED_TRIALS_H_
#define COMMREPLAY_TESTS_SUPPORT_SCRIPTED_TRIALS_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <random>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "fmt/format.h"
#include "replay/experiment/trials/trials.h"

namespace commreplay {

// What a script can say of a launch.
inline Trial Takes(double step_us, std::vector<ClassTime> classes = {}) {
  return {.measurement = Measurement{.step_us = step_us, .classes = std::move(classes)}};
}
inline Trial Fails(std::string error) { return {.error = std::move(error)}; }
inline Trial GivesWrongData() { return {.error = "wrong data", .wrong_data = true}; }

struct ScriptOptions {
  uint32_t seed = 1;
  // The standard deviation of the logarithm of each time.
  double noise = 0.005;
  // The time budget, in trials, each of which takes a second. 0 for none.
  int64_t budget = 0;
};

// Launches nothing: a script gives each trial's true times, and noise is added. The noise depends
// only on the seed and on which trial it is. A trial that is asked for twice is an error.
class ScriptedTrials : public Trials {
 public:
  using Script = std::function<Trial(const Round&, const Variant&)>;

  explicit ScriptedTrials(Script script, ScriptOptions options = {})
      : script_(std::move(script)), options_(options) {}

  absl::StatusOr<std::vector<Trial>> Run(const Round& round,
                                         std::span<const Variant> variants) override {
    std::vector<Trial> trials;
    for (const Variant& variant : variants) {
      const std::string key = fmt::format("{} {} {}", round.stage, round.number, variant.name);
      if (!keys_.insert(key).second) return absl::InternalError("asked twice for " + key);
      Trial& trial = trials.emplace_back(script_(round, variant));
      trial.stage = round.stage;
      trial.round = round.number;
      trial.variant = variant.name;
      trial.wall_s = 1;
      if (trial.measurement) {
        if (round.verify) trial.measurement->verified = true;
        AddNoise(key, *trial.measurement);
      }
      history_.push_back(trial);
    }
    return trials;
  }

  void Expect(int64_t /*trials*/) override {}

  double TimeSpent() const override {
    if (options_.budget == 0) return 0;
    return static_cast<double>(history_.size()) / static_cast<double>(options_.budget);
  }

  const std::vector<Trial>& history() const override { return history_; }

  int64_t LaunchesOf(const std::string& variant) const {
    return std::ranges::count(history_, variant, &Trial::variant);
  }

 private:
  void AddNoise(const std::string& key, Measurement& measurement) const {
    const std::string text = fmt::format("{} {}", options_.seed, key);
    std::seed_seq seeds(text.begin(), text.end());
    std::mt19937 random(seeds);
    std::normal_distribution<double> normal;
    const auto factor = [&] { return std::exp(options_.noise * normal(random)); };
    measurement.step_us *= factor();
    measurement.step_samples_us = {measurement.step_us};
    for (ClassTime& each : measurement.classes) {
      if (each.transfer_us) *each.transfer_us *= factor();
    }
  }

  Script script_;
  ScriptOptions options_;
  std::set<std::string> keys_;
  std::vector<Trial> history_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TESTS_SUPPORT_SCRIPTED_TRIALS_H_
