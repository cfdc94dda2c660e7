#include "replay/experiment/tune/size_rules.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "replay/analysis/statistics.h"
#include "replay/backends/nccl/settings/nccl_algorithms.h"
#include "replay/experiment/tune/confirmation.h"

namespace commreplay {
namespace {

// A gain must pass both: a fraction of the time, and so many standard errors.
constexpr double kLeastGain = 0.03;
constexpr double kStandardErrors = 3;
// Taken for the default's spread where too few of its launches show it.
constexpr double kAssumedSpread = 0.05;

// The calls that a tuner cannot tell apart.
struct Calls {
  TunerCollective collective;
  int32_t ranks;
  int32_t nodes;
  // ClassId's size is the larger buffer's, as is a tuner's.
  Bytes size;

  friend auto operator<=>(const Calls&, const Calls&) = default;
};

using Choice = std::pair<TunerAlgorithm, TunerProtocol>;

struct Timing {
  double transfer_us = 0;
  // Absent for a call whose choice is unknown.
  std::set<std::optional<Choice>> choices;

  std::optional<Choice> only_choice() const {
    return choices.size() == 1 ? *choices.begin() : std::nullopt;
  }
};

std::optional<Choice> ChoiceOf(const AlgorithmChoice& choice) {
  const auto algorithm = ParseTunerAlgorithm(choice.algorithm);
  const auto protocol = ParseTunerProtocol(choice.protocol);
  if (!algorithm || !protocol) return std::nullopt;
  return Choice(*algorithm, *protocol);
}

std::map<Calls, Timing> TimingsOf(const Measurement& measurement) {
  std::map<Calls, Timing> timings;
  for (const ClassTime& each : measurement.classes) {
    const auto collective = ParseTunerCollective(NcclCollectiveName(each.id.kind).value_or(""));
    if (!collective || each.id.size == Bytes(0) || each.transfer_us.value_or(0) <= 0) continue;
    Timing& timing = timings[{*collective, each.group_size, each.group_hosts, each.id.size}];
    timing.transfer_us += each.transfer_us.value_or(0);
    if (each.choices.empty()) timing.choices.insert(std::nullopt);
    for (const AlgorithmChoice& choice : each.choices) timing.choices.insert(ChoiceOf(choice));
  }
  return timings;
}

bool OnlySelects(const Standing& standing) {
  const Variant& variant = standing.variant;
  return !standing.fault && !variant.registration && !variant.variables.empty() &&
         std::ranges::all_of(variant.variables, [](const auto& entry) {
           return entry.first == "NCCL_ALGO" || entry.first == "NCCL_PROTO";
         });
}

struct Evidence {
  // Logarithms: of the default's times, and of ratios to it in the same round.
  std::vector<double> of_default;
  std::map<Choice, std::vector<double>> ratios;
};

std::map<Calls, Evidence> GatherEvidence(std::span<const Standing> ranking,
                                         std::span<const Trial> history) {
  std::set<std::string> selectors;
  for (const Standing& standing : ranking) {
    if (OnlySelects(standing)) selectors.insert(standing.variant.name);
  }
  std::map<Calls, Evidence> evidence;
  std::map<int32_t, std::map<Calls, Timing>> default_by_round;
  for (const Trial& trial : history) {
    if (trial.stage != kSearchStage || !trial.measurement) continue;
    if (trial.variant != DefaultVariant().name) continue;
    default_by_round[trial.round] = TimingsOf(*trial.measurement);
    for (const auto& [calls, timing] : default_by_round[trial.round]) {
      evidence[calls].of_default.push_back(std::log(timing.transfer_us));
    }
  }
  for (const Trial& trial : history) {
    if (trial.stage != kSearchStage || !trial.measurement) continue;
    if (!selectors.contains(trial.variant)) continue;
    for (const auto& [calls, timing] : TimingsOf(*trial.measurement)) {
      const Timing& standard = default_by_round[trial.round][calls];
      const std::optional<Choice> choice = timing.only_choice();
      if (!choice || !standard.only_choice() || choice == standard.only_choice()) continue;
      evidence[calls].ratios[*choice].push_back(
          std::log(timing.transfer_us / standard.transfer_us));
    }
  }
  return evidence;
}

double Spread(const std::vector<double>& values) {
  if (values.size() < 3) return kAssumedSpread;
  const double mean = Mean(values).value_or(0);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / static_cast<double>(values.size() - 1));
}

std::optional<Choice> ClearlyBest(const Evidence& evidence) {
  std::optional<Choice> best;
  double best_ratio = std::log(1 - kLeastGain);
  for (const auto& [choice, ratios] : evidence.ratios) {
    const double ratio = Median(ratios).value_or(0);
    const double error =
        Spread(evidence.of_default) * std::sqrt(2 / static_cast<double>(ratios.size()));
    if (ratio >= best_ratio || ratio > -kStandardErrors * error) continue;
    best = choice;
    best_ratio = ratio;
  }
  return best;
}

}  // namespace

std::vector<TunerRule> DeriveSizeRules(std::span<const Standing> ranking,
                                       std::span<const Trial> history) {
  std::vector<TunerRule> rules;
  bool follows_rule = false;
  for (const auto& [calls, evidence] : GatherEvidence(ranking, history)) {
    const std::optional<Choice> best = ClearlyBest(evidence);
    if (best) {
      const auto bytes = static_cast<uint64_t>(calls.size.value());
      const TunerRule rule = {.collective = calls.collective,
                              .min_bytes = bytes,
                              .max_bytes = bytes,
                              .algorithm = best->first,
                              .protocol = best->second,
                              .nodes = calls.nodes,
                              .ranks = calls.ranks};
      // Neighbouring sizes with one winner share a rule, which covers the sizes between them too.
      const auto all_but_size = [](const TunerRule& r) {
        return std::tie(r.collective, r.algorithm, r.protocol, r.nodes, r.ranks);
      };
      if (follows_rule && all_but_size(rules.back()) == all_but_size(rule)) {
        rules.back().max_bytes = bytes;
      } else {
        rules.push_back(rule);
      }
    }
    follows_rule = best.has_value();
  }
  return rules;
}

}  // namespace commreplay
