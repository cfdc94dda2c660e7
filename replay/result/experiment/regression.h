#ifndef COMMREPLAY_REPLAY_RESULT_EXPERIMENT_REGRESSION_H_
#define COMMREPLAY_REPLAY_RESULT_EXPERIMENT_REGRESSION_H_

#include <optional>
#include <string>
#include <vector>

#include "replay/plan/pace.h"
#include "replay/result/experiment/bug_report.h"
#include "replay/result/experiment/comparison.h"

namespace commreplay {

inline constexpr std::string_view kReproducerName = "reproducer.workload";

struct StoppingRule {
  // Its error rate is for all the candidates together.
  ComparisonRule comparison;
  int32_t max_rounds = 200;
  // They are run even if the verdict is clear sooner.
  int32_t min_rounds = 0;
  // Whether the rounds end early once no verdict is within reach of `max_rounds`.
  bool gives_up = true;
};

// Why a candidate ran no more.
enum class Ending : uint8_t {
  kClear,
  kMaxRounds,
  kTimeBudget,
  // It or the baseline kept failing.
  kNotMeasured,
  // It or the baseline gave wrong data.
  kWrongData,
  // A verdict would have taken far more rounds than were allowed.
  kOutOfReach,
};

std::string_view Name(Ending ending);
constexpr int ValueCount(Ending) { return static_cast<int>(Ending::kOutOfReach) + 1; }

// What became of one candidate.
struct Outcome {
  // Of the rounds in which both sides were measured. Its notes are stored with the Regression's.
  Comparison comparison;
  int64_t rounds = 0;
  Ending ending = Ending::kClear;
  // What to do about a candidate that ran and stayed inconclusive.
  std::string advice;
  // About how many more rounds its verdict would take, if that can be told.
  std::optional<int64_t> more_rounds;
};

struct Bisection {
  std::string answer;
  // Empty unless there is just one suspect.
  std::string first_slow;
  // The first slow release is one of these, which are in order. The last is known to be slower; the
  // others had no verdict. Empty if no release was found to be slower.
  std::vector<std::string> suspects;
};

// A part of the job, run in rounds of its own.
struct ReproducerTry {
  // For people: "all of step 3".
  std::string contents;
  Pace pace = Pace::kAsap;
  // Each counts once for its whole group.
  int64_t calls = 0;
  Outcome outcome;
};

struct Reproducer {
  std::string answer;
  // In the order tried. Only the last can be slower.
  std::vector<ReproducerTry> tries;
  // If it was: kReproducerName, the command line that runs that file, and the file's bytes, which
  // are stored beside the document.
  std::string file;
  std::string command;
  std::string workload;
};

// The document of `regress`.
struct Regression {
  static constexpr std::string_view kDocument = "regress";

  // Slower if any candidate is; else inconclusive if any is; else faster if any is.
  Verdict verdict = Verdict::kInconclusive;
  StoppingRule rule;
  bool verify = false;
  // Without the values of secrets.
  Variant baseline;
  std::vector<Variant> candidates;
  // Of the candidates that were tried, in their order.
  std::vector<Outcome> outcomes;
  std::optional<Bisection> bisection;
  // Present if one was wanted and a candidate is slower. It is for the slowest candidate, or for
  // the first release that is known to be slower.
  std::optional<Reproducer> reproducer;
  // Present if a candidate is slower, and for the same one.
  std::optional<BugReport> bug_report;
  std::vector<Trial> trials;
  Notes notes;
  Provenance provenance;
};

void MapFields(Codec& json, Regression& regression);
void MapAllButTrials(Codec& json, Regression& regression);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_RESULT_EXPERIMENT_REGRESSION_H_
