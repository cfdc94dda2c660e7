#ifndef COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_COMPARISON_H_
#define COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_COMPARISON_H_

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "replay/analysis/comparison/measurement.h"
#include "replay/analysis/comparison/paired_ratio.h"

namespace commreplay {

struct ComparisonRule {
  // A change of the step within this fraction counts as none.
  double threshold = 0.03;
  // For the step; and again for all the classes together.
  double error_rate = 0.05;
  // The candidate was meant to load another library than the baseline. A note says if it did not.
  bool expects_other_library = false;
  // For Method::kAllowance: the fraction by which launches of one setup are taken to differ.
  double launch_noise = 0.25;
};

// Where an interval comes from. See docs/compare.md.
enum class Method : uint8_t {
  kPaired,
  kRankSum,
  // The iterations' spread and ComparisonRule::launch_noise. It has no error rate.
  kAllowance,
  // Both sides are the same launches.
  kIdentical,
};

std::string_view Name(Method method);

// Each class tested raises the evidence that all need, so only those with most time are.
inline constexpr size_t kMostTestedClasses = 32;

struct ClassChange {
  ClassId id;
  int64_t count = 0;
  // Of all the class's calls in a pass: medians over the launches.
  double baseline_us = 0;
  double candidate_us = 0;
  // Its interval is corrected for the number of classes.
  RatioEstimate estimate;
  // Its interval leaves out 1.
  bool changed = false;
  std::vector<AlgorithmChoice> baseline_choices;
  std::vector<AlgorithmChoice> candidate_choices;
  // Otherwise its estimate has no bounds.
  bool tested = false;
  // Of the time that all the classes which moved the same way gained or lost.
  double share = 0;
};

// A value is absent on a side that lacks it.
struct EnvironmentChange {
  std::string name;
  std::optional<std::string> baseline;
  std::optional<std::string> candidate;
};

struct Comparison {
  ComparisonRule rule;
  Verdict verdict = Verdict::kInconclusive;
  // The step time of each launch.
  std::vector<double> baseline_us;
  std::vector<double> candidate_us;
  // Absent without launches on both sides.
  std::optional<RatioEstimate> step;
  // Those that changed come first, the most time first.
  std::vector<ClassChange> classes;
  std::vector<EnvironmentChange> environment;
  Notes notes;
  Method method = Method::kPaired;
  // What `step` is the ratio of, for people.
  std::string quantity = "step";
  // All the calls of a pass together. Absent if calls were not timed.
  std::optional<RatioEstimate> transfer;
};

// The launches at one index are of one round. It may be called after every round.
Comparison CompareRounds(std::span<const Measurement> baseline,
                         std::span<const Measurement> candidate, const ComparisonRule& rule);

// With fewer rounds of a job like `launch`, no class can be named, however clear its change.
int32_t RoundsToNameClasses(const Measurement& launch, const ComparisonRule& rule);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_COMPARISON_H_
