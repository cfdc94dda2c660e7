#ifndef COMMREPLAY_TESTS_REPLAY_EXPERIMENT_REGRESS_SIMULATED_LAUNCHES_H_
#define COMMREPLAY_TESTS_REPLAY_EXPERIMENT_REGRESS_SIMULATED_LAUNCHES_H_

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <vector>

#include "replay/experiment/regress/rounds.h"
#include "tests/support/scripted_trials.h"

// Seeded studies: made-up launches go through the rounds and the stopping rule of `regress`.

namespace commreplay {

// A share of the launches takes `factor` times as long.
struct SlowMode {
  double rate = 0;
  double factor = 1;
};

struct Scenario {
  // The standard deviation of the logarithm of a launch's time.
  double noise = 0.01;
  // Of the candidate's usual launch to the baseline's.
  double ratio = 1;
  // The noise is exponential, and not normal.
  bool skewed = false;
  // Each launch is slower than the one before by this fraction.
  double drift = 0;
  SlowMode of_baseline;
  SlowMode of_candidate;
  // The baseline's third launch takes this many times as long.
  double baseline_stall = 1;
};

struct Simulated {
  Outcome outcome;
  // As the simulation knows it, and not as the comparison found it.
  bool slow_on_one_side = false;
};

inline Simulated Simulate(const Scenario& scenario, uint32_t seed, const StoppingRule& rule = {}) {
  std::mt19937_64 random(seed);
  bool candidate_is_first = false;
  std::map<bool, int> slow_launches;
  const auto launch = [&](const Round& round, const Variant& variant) {
    const bool is_candidate = variant.name == "candidate";
    if (!is_candidate) candidate_is_first = std::bernoulli_distribution()(random);
    const int place = 2 * round.number + (is_candidate == candidate_is_first ? 0 : 1);
    const double noise = scenario.skewed ? std::exponential_distribution()(random)
                                         : std::normal_distribution()(random);
    const SlowMode& mode = is_candidate ? scenario.of_candidate : scenario.of_baseline;
    const bool is_slow = std::bernoulli_distribution(mode.rate)(random);
    const double stall = !is_candidate && round.number == 2 ? scenario.baseline_stall : 1;
    slow_launches[is_candidate] += is_slow || stall > 1;
    return Takes(100 * std::exp(scenario.noise * noise + scenario.drift * place) *
                 (is_candidate ? scenario.ratio : 1) * (is_slow ? mode.factor : 1) * stall);
  };
  ScriptedTrials trials(launch, {.noise = 0});
  const Variant candidate{.name = "candidate"};
  InterleavedRounds rounds(trials, {.stage = "compare"}, {.name = "baseline"}, {&candidate, 1},
                           rule);
  rounds.RunToVerdicts().IgnoreError();
  return {rounds.Outcomes().front(), (slow_launches[false] > 0) != (slow_launches[true] > 0)};
}

struct Study {
  std::map<Verdict, int> verdicts;
  // Of those that are `same`.
  int same_despite_slow_side = 0;
  // In rising order.
  std::vector<int64_t> rounds;

  Study(const Scenario& scenario, uint32_t experiments, const StoppingRule& rule = {}) {
    for (uint32_t seed = 0; seed < experiments; ++seed) {
      const Simulated simulated = Simulate(scenario, seed, rule);
      const Verdict verdict = simulated.outcome.comparison.verdict;
      ++verdicts[verdict];
      same_despite_slow_side += verdict == Verdict::kSame && simulated.slow_on_one_side;
      rounds.push_back(simulated.outcome.rounds);
    }
    std::ranges::sort(rounds);
  }

  int Count(Verdict verdict) const { return verdicts.contains(verdict) ? verdicts.at(verdict) : 0; }
  int64_t RoundsAt(size_t percentile) const { return rounds[rounds.size() * percentile / 100]; }
};

}  // namespace commreplay

#endif  // COMMREPLAY_TESTS_REPLAY_EXPERIMENT_REGRESS_SIMULATED_LAUNCHES_H_
