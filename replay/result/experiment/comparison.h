#ifndef COMMREPLAY_REPLAY_RESULT_EXPERIMENT_COMPARISON_H_
#define COMMREPLAY_REPLAY_RESULT_EXPERIMENT_COMPARISON_H_

#include <optional>
#include <string>
#include <vector>

#include "replay/result/document.h"
#include "replay/result/experiment/recording_changes.h"
#include "replay/result/experiment/trial.h"

namespace commreplay {

// Candidate over baseline. A bound is absent while the evidence sets none.
struct RatioEstimate {
  double ratio = 1;
  std::optional<double> low;
  std::optional<double> high;
};

// "+12.3%".
std::string FormatChange(double ratio);
// "+1.20 ms".
std::string FormatTimeChange(double micros);
// "+9.1% to +15.0%", or "-" without both bounds.
std::string FormatInterval(const RatioEstimate& estimate);
// 0.03 is "3%".
std::string FormatFraction(double fraction);
// 1 of 7 is "14%", and 1 of 200 is "0.5%".
std::string FormatRate(int64_t count, int64_t total);

enum class Verdict : uint8_t { kFaster, kSlower, kSame, kInconclusive };
std::string_view Name(Verdict verdict);
constexpr int ValueCount(Verdict) { return static_cast<int>(Verdict::kInconclusive) + 1; }

struct ComparisonRule {
  // A change of the step within this fraction counts as none.
  double threshold = 0.03;
  // For the step; and again for all the classes together.
  double error_rate = 0.05;
  // The candidate was meant to load another library than the baseline. A note says if it did not.
  bool expects_other_library = false;
  // For Method::kAllowance: the fraction by which launches of one setup are taken to differ.
  double launch_noise = 0.25;
  // An inconclusive verdict fails the command and its test case, as a slower one always does.
  bool fails_inconclusive = false;
};

// Where an interval comes from.
enum class Method : uint8_t {
  kPaired,
  kRankSum,
  // The iterations' spread and ComparisonRule::launch_noise. It has no error rate.
  kAllowance,
  // Both sides are the same launches.
  kIdentical,
};

std::string_view Name(Method method);
constexpr int ValueCount(Method) { return static_cast<int>(Method::kIdentical) + 1; }

struct ClassChange {
  ClassId id;
  int64_t count = 0;
  // Of all the class's calls in an iteration: medians over the launches.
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

// How the launches of one side went.
struct SideLaunches {
  // All of them; those that ran into a timeout; and those that failed in another way.
  int64_t tried = 0;
  int64_t hung = 0;
  int64_t failed = 0;
  // Those whose times count, and the slow ones among them.
  int64_t compared = 0;
  int64_t slow = 0;
  // The median of those that were not slow, the mean of those that were, and the mean of both.
  std::optional<double> usual_us;
  std::optional<double> slow_us;
  std::optional<double> mean_us;
};

struct LaunchModes {
  SideLaunches baseline;
  SideLaunches candidate;
  // The change of the usual launch, which slow ones hardly move, and that of the mean. Like the
  // rate below, they mean nothing unless the comparison has a step.
  RatioEstimate usual;
  RatioEstimate mean;
  // The highest share of slow launches on the candidate's side that is not ruled out.
  double highest_slow_rate = 1;

  bool slow_on_one_side() const { return (baseline.slow > 0) != (candidate.slow > 0); }
  // A hang is the slowest launch of all. One other failure may well be the cluster's doing.
  bool only_candidate_hung() const { return candidate.hung > 0 && baseline.hung == 0; }
  bool only_candidate_breaks() const {
    return only_candidate_hung() || (candidate.failed > 1 && baseline.failed == 0);
  }
};

// A candidate against its baseline.
struct Comparison {
  std::string baseline;
  std::string candidate;
  // The verdict in a sentence. Like all such sentences, it holds names as they are.
  std::string answer;
  // Which side's trials failed, and how. The verdict is then inconclusive.
  std::string error;

  ComparisonRule rule;
  Verdict verdict = Verdict::kInconclusive;
  Method method = Method::kPaired;
  // What `step` is the ratio of, for people.
  std::string quantity = "step";
  // The step time of each launch, and the medians of those.
  std::vector<double> baseline_us;
  std::vector<double> candidate_us;
  std::optional<double> baseline_median_us;
  std::optional<double> candidate_median_us;
  // Absent without launches on both sides.
  std::optional<RatioEstimate> step;
  // Whether that is the change of the mean, and not of the usual launch.
  bool by_mean = false;
  // Absent if nothing was launched or compared, and in results of the first release.
  std::optional<LaunchModes> launches;
  // All the calls of an iteration together. Absent if calls were not timed.
  std::optional<RatioEstimate> transfer;
  // Those that changed come first, the most time first.
  std::vector<ClassChange> classes;
  std::vector<EnvironmentChange> environment;
  Notes notes;
  // If the sides are recordings. Their steps then take the place of launches, and means that of
  // medians.
  std::optional<RecordingChanges> recordings;

  // The verdict's name, or "failed".
  std::string_view outcome() const { return error.empty() ? Name(verdict) : "failed"; }
  bool fails() const {
    return verdict == Verdict::kSlower ||
           (verdict == Verdict::kInconclusive && rule.fails_inconclusive);
  }
};

// The document of `compare`.
struct CompareResult : Comparison {
  static constexpr std::string_view kDocument = "compare";
  Provenance provenance;
};

void MapFields(Codec& json, RatioEstimate& estimate);
void MapFields(Codec& json, Comparison& comparison);
// All but its names, its answer and its error.
void MapFigures(Codec& json, Comparison& comparison);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_RESULT_EXPERIMENT_COMPARISON_H_
