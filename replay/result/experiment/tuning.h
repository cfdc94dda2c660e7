#ifndef COMMREPLAY_REPLAY_RESULT_EXPERIMENT_TUNING_H_
#define COMMREPLAY_REPLAY_RESULT_EXPERIMENT_TUNING_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "replay/result/experiment/comparison.h"

namespace commreplay {

using VariableMap = std::map<std::string, std::string>;

// Settings that are made together.
struct Level {
  VariableMap variables;
  std::optional<Registration> registration;
};

// "NCCL_CTA_POLICY=2 register=window"; "default" if it sets nothing.
inline std::string Describe(const Level& level) {
  return DefaultName({.variables = level.variables, .registration = level.registration});
}

// Alternatives, of which a point takes one or none.
struct Factor {
  std::string name;
  std::vector<Level> levels;
};

struct LeftOut {
  // The first point that was left out for this reason.
  std::string settings;
  std::string reason;
  int64_t points = 1;
};

struct TunedLibrary {
  // As in Measurement.
  std::string backend;
  std::string path;
  std::string version;
  bool on_mocks = false;
  // The libraries' variables that are in effect by default.
  VariableMap variables;
};

// "NCCL 2.28.9", and whether it is a mock.
std::string DescribeLibrary(const TunedLibrary& library);

enum class SearchMethod : uint8_t { kBudgeted, kGrid };
std::string_view Name(SearchMethod method);
constexpr int ValueCount(SearchMethod) { return static_cast<int>(SearchMethod::kGrid) + 1; }

// What `tune` would search. It is the document of a dry run.
struct TuningPlan {
  static constexpr std::string_view kDocument = "tune_space";

  // Absent if nothing was launched.
  std::optional<TunedLibrary> library;
  std::vector<Factor> factors;
  double combinations = 1;
  // Those worth a trial, the default included. Absent where there are too many to go through.
  std::optional<int64_t> points;
  std::vector<LeftOut> left_out;
  SearchMethod method = SearchMethod::kBudgeted;
  int32_t planned_trials = 0;
  // Those that try algorithms, protocols and channels through the tuner plugin.
  int32_t exploring_launches = 0;
  Notes notes;
};

// Why a point can never win.
struct Fault {
  enum class Cause : uint8_t { kFailed, kNoEffect, kWrongData, kLosesWithAverage };
  Cause cause = Cause::kFailed;
  std::string message;

  // The message may quote a launcher at length.
  std::string first_line() const { return message.substr(0, message.find('\n')); }
};
std::string_view Name(Fault::Cause cause);
constexpr int ValueCount(Fault::Cause) {
  return static_cast<int>(Fault::Cause::kLosesWithAverage) + 1;
}

// How one point did in the search.
struct RankedPoint {
  Variant variant;
  int32_t launches = 0;
  // Its step over the default's, in the rounds that measured both. Chance flatters the best.
  std::optional<double> ratio;
  std::optional<Fault> fault;
};

struct SearchOutcome {
  // The best first, the default among them; those with a fault last.
  std::vector<RankedPoint> ranking;
  int32_t trials = 0;
  // The time budget ended it early.
  bool out_of_time = false;
};

// A candidate's test against the default, on trials that played no part in choosing it.
struct Confirmation {
  Variant variant;
  // A clause with the change and its interval, or why there is none.
  std::string answer;
  bool verified = false;
  std::optional<Fault> fault;
  // Absent if there is a fault, or if the default never ran.
  std::optional<Comparison> comparison;
  // A sentence on how a winner did with average in place of assumed sums. Empty if it has none.
  std::string with_average;
  // The time ended its rounds while they still showed a gain. Stored only as part of `no_answer`.
  bool out_of_time = false;

  bool beats_default() const { return comparison && comparison->verdict == Verdict::kFaster; }
};

struct Recommendation {
  Variant variant;
  // What a job must do or know besides, to get the gain. Whole sentences.
  std::vector<std::string> conditions;
};

// Those of the last candidate that had rules for the tuner plugin.
struct SizeRules {
  enum class Status : uint8_t { kUnconfirmed, kConfirmed, kRejected };
  Status status = Status::kUnconfirmed;
  // Lines of the plugin's file.
  std::vector<std::string> rules;
  // Only the first release confirmed them apart from the settings, or left them unconfirmed.
  std::optional<Confirmation> confirmation;
};
std::string_view Name(SizeRules::Status status);
constexpr int ValueCount(SizeRules::Status) {
  return static_cast<int>(SizeRules::Status::kRejected) + 1;
}

// A recommendation in a form that a library or a shell reads. The document stores only its name.
struct TunedFile {
  std::string name;
  std::string text;
  // For people: how a job takes it.
  std::string use;
};

// The document of `tune`.
struct Tuning : TuningPlan {
  static constexpr std::string_view kDocument = "tune";

  std::string answer;
  // Where nothing won: what came nearest, or what to try.
  std::string advice;
  // Why nothing won although the default may not be best: failures, or a budget that ran out.
  std::string no_answer;
  // Both are present if the last confirmation beat the default.
  std::optional<Recommendation> settings;
  std::optional<RatioEstimate> step;
  std::optional<SizeRules> size_rules;
  std::vector<TunedFile> files;
  // The variants that gave wrong data in any trial.
  std::vector<std::string> wrong_data;
  // Under the default, and then perhaps under the variables that led the search.
  std::vector<Exploration> explorations;
  // In the order tried. Only the last can have won.
  std::vector<Confirmation> confirmations;
  SearchOutcome search;
  std::vector<Trial> trials;
  Provenance provenance;
};

// The name of the variant that sets nothing.
inline constexpr char kDefaultVariant[] = "default";

void MapFields(Codec& json, TuningPlan& plan);
void MapFields(Codec& json, Tuning& tuning);
void MapAllButTrials(Codec& json, Tuning& tuning);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_RESULT_EXPERIMENT_TUNING_H_
