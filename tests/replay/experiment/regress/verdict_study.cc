// Prints the table of seeded studies in docs/validation.md.
//
//   verdict_study [EXPERIMENTS [MIN_ROUNDS]]

#include <cstdio>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "fmt/format.h"
#include "tests/replay/experiment/regress/simulated_launches.h"

namespace commreplay {
namespace {

void PrintStudies(uint32_t experiments, const StoppingRule& rule) {
  constexpr SlowMode kOutliers = {0.05, 3};
  constexpr SlowMode kStalls = {0.02, 10};
  const std::vector<std::pair<std::string, Scenario>> scenarios = {
      {"A/A, 1% noise", {.noise = 0.01}},
      {"A/A, 3% noise", {.noise = 0.03}},
      {"A/A, 5% noise", {.noise = 0.05}},
      {"A/A, 15% noise", {.noise = 0.15}},
      {"A/A, 30% noise", {.noise = 0.3}},
      {"A/A, 3% skewed noise", {.noise = 0.03, .skewed = true}},
      {"A/A, 3% noise, drift", {.noise = 0.03, .drift = 0.005}},
      {"A/A, 3% noise, outliers",
       {.noise = 0.03, .of_baseline = kOutliers, .of_candidate = kOutliers}},
      {"A/A, 3% noise, stalls", {.noise = 0.03, .of_baseline = kStalls, .of_candidate = kStalls}},
      {"+5%, 1% noise", {.noise = 0.01, .ratio = 1.05}},
      {"+5%, 3% noise", {.noise = 0.03, .ratio = 1.05}},
      {"+5%, 5% noise", {.noise = 0.05, .ratio = 1.05}},
      {"+10%, 3% noise", {.noise = 0.03, .ratio = 1.1}},
      {"+10%, 5% noise", {.noise = 0.05, .ratio = 1.1}},
      {"+10%, 3% noise, outliers",
       {.noise = 0.03, .ratio = 1.1, .of_baseline = kOutliers, .of_candidate = kOutliers}},
      {"10% three times as slow, 1% noise", {.noise = 0.01, .of_candidate = {0.1, 3}}},
      {"10% three times as slow, 3% noise", {.noise = 0.03, .of_candidate = {0.1, 3}}},
      {"20% twice as slow, 1% noise", {.noise = 0.01, .of_candidate = {0.2, 2}}},
      {"20% twice as slow, 3% noise", {.noise = 0.03, .of_candidate = {0.2, 2}}},
      {"20% twice as slow, 1% noise, a baseline stall",
       {.noise = 0.01, .of_candidate = {0.2, 2}, .baseline_stall = 10}},
      {"The baseline's 20% twice, 3% noise", {.noise = 0.03, .of_baseline = {0.2, 2}}},
  };
  fmt::print(
      "| Launches | `same` | `slower` | `faster` | `inconclusive` | `same` with slow launches on "
      "one side | Rounds: median, 90% |\n|---|--:|--:|--:|--:|--:|--:|\n");
  for (const auto& [name, scenario] : scenarios) {
    using enum Verdict;
    const Study study(scenario, experiments, rule);
    fmt::print("| {} | {} | {} | {} | {} | {} | {}, {} |\n", name, study.Count(kSame),
               study.Count(kSlower), study.Count(kFaster), study.Count(kInconclusive),
               study.same_despite_slow_side, study.RoundsAt(50), study.RoundsAt(90));
    std::fflush(stdout);
  }
}

}  // namespace
}  // namespace commreplay

int main(int count, char** words) {
  uint32_t experiments = 500;
  commreplay::StoppingRule rule;
  if (count > 3 || (count > 1 && !absl::SimpleAtoi(words[1], &experiments)) || experiments == 0 ||
      (count > 2 && !absl::SimpleAtoi(words[2], &rule.min_rounds))) {
    fmt::print(stderr, "usage: verdict_study [EXPERIMENTS [MIN_ROUNDS]]\n");
    return 2;
  }
  commreplay::PrintStudies(experiments, rule);
  return 0;
}
