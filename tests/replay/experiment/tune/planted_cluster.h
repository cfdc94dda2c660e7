#ifndef COMMREPLAY_TESTS_REPLAY_EXPERIMENT_TUNE_PLANTED_CLUSTER_H_
#define COMMREPLAY_TESTS_REPLAY_EXPERIMENT_TUNE_PLANTED_CLUSTER_H_

#include <cmath>
#include <map>
#include <random>
#include <ranges>
#include <set>
#include <string>
#include <vector>

#include "replay/experiment/tune/tune.h"
#include "tests/support/scripted_trials.h"

namespace commreplay {

// A model of NCCL with a tuner, on a job with tensor parallelism within each of two nodes and data
// parallelism between them. Every cost is drawn from the seed, and the step is their sum.
class PlantedCluster {
 public:
  explicit PlantedCluster(uint32_t seed) : random_(seed) {
    std::uniform_real_distribution<double> of_pair(0.6, 1.5);
    std::uniform_real_distribution<double> of_channels(0.85, 1.3);
    for (const CollectiveShape& shape : kShapes) {
      for (const AlgorithmChoice& pair : PairsOf(shape)) {
        const double us = 1000 * of_pair(random_);
        for (const int channels : {2, 4, 8, kOwnChannels, 32}) {
          if (pair.algorithm == "NVLS" && channels != kOwnChannels) continue;
          // The best number of channels differs by size, and hardly by algorithm.
          double& factor = by_channels_[{shape, channels}];
          if (factor == 0) factor = of_channels(random_);
          cost_us[shape][{pair.algorithm, pair.protocol, channels}] = us * factor;
        }
      }
    }
  }

  static constexpr int kOwnChannels = 16;
  static inline const AlgorithmChoice kOwn = {"Ring", "Simple", kOwnChannels};
  static constexpr CollectiveShape kSmallTensor = {Kind::kAllReduce, 8, 1, Bytes(1 << 16)};
  static constexpr CollectiveShape kLargeTensor = {Kind::kAllReduce, 8, 1, Bytes(1 << 24)};
  static constexpr CollectiveShape kGradients = {Kind::kAllReduce, 2, 2, Bytes(1 << 24)};
  static constexpr CollectiveShape kParameters = {Kind::kAllGather, 2, 2, Bytes(1 << 22)};
  static inline const std::set<CollectiveShape> kShapes = {kSmallTensor, kLargeTensor, kGradients,
                                                           kParameters};

  // What it offers a tuner. It has neither PAT nor NVLSTree.
  std::map<CollectiveShape, std::map<AlgorithmChoice, double>> cost_us;
  // Of one iteration, as a standard deviation of the logarithm.
  double noise = 0.02;
  // What each channel of the gradients' calls takes from the compute beside them.
  double load_us_per_channel = 0;
  // What is added to the step by a variable, as "NAME=VALUE".
  std::map<std::string, double> variable_us;

  void MakeAllChoicesEqual() {
    for (auto& [shape, costs] : cost_us) {
      for (auto& [choice, us] : costs) us = 1000;
    }
  }

  double StepUnder(const std::string& rules, bool loads = false) const {
    double step_us = 0;
    for (const CollectiveShape& shape : kShapes) {
      const AlgorithmChoice choice = ChoiceUnder(rules, shape);
      step_us += cost_us.at(shape).at(choice);
      if (loads && shape == kGradients) step_us += load_us_per_channel * *choice.channels;
    }
    return step_us;
  }

  double BestStep() const {
    double step_us = 0;
    for (const auto& [shape, costs] : cost_us)
      step_us += std::ranges::min(costs | std::views::values);
    return step_us;
  }

  AlgorithmChoice ChoiceUnder(const std::string& rules, const CollectiveShape& shape) const {
    const auto collective =
        shape.kind == Kind::kAllReduce ? TunerCollective::kAllReduce : TunerCollective::kAllGather;
    const auto bytes = static_cast<uint64_t>(shape.size.value());
    for (const TunerRule& rule : ParseTunerRules(rules).rules) {
      if (rule.collective != collective || bytes < rule.min_bytes || bytes > rule.max_bytes ||
          rule.nodes != shape.nodes || rule.ranks != shape.ranks)
        continue;
      for (const auto& [choice, us] : cost_us.at(shape)) {
        if (ParseTunerAlgorithm(choice.algorithm) == rule.algorithm &&
            ParseTunerProtocol(choice.protocol) == rule.protocol &&
            choice.channels == rule.channels.value_or(kOwnChannels))
          return choice;
      }
    }
    return kOwn;
  }

  Trial Launch(const Round& round, const Variant& variant) {
    const bool loads = round.gap_work == GapWork::kLoad;
    const auto file = variant.variables.find("NCCL_TUNER_CONFIG_FILE");
    const std::string rules = file == variant.variables.end() ? "" : files_.at(file->second);
    double added_us = 0;
    for (const auto& [name, value] : variant.variables) added_us += variable_us[name + "=" + value];
    Trial trial = Takes(StepUnder(rules, loads) + added_us);
    for (const auto& [name, value] : variant.variables)
      trial.measurement->settings[name] = SettingOutcome::kEffective;
    for (const CollectiveShape& shape : kShapes) {
      const AlgorithmChoice choice = ChoiceUnder(rules, shape);
      trial.measurement->classes.push_back(
          {{std::to_string(shape.ranks), GlobalRank(0), shape.kind, shape.size},
           shape.ranks,
           shape.nodes,
           1,
           cost_us.at(shape).at(choice),
           {choice}});
    }
    for (const std::string& set : round.rule_sets) {
      RuleSetTimes& times = trial.rule_sets.emplace_back();
      times.step_samples_us = Samples(StepUnder(set, loads) + added_us, noise / 2);
      for (const CollectiveShape& shape : kShapes) {
        const AlgorithmChoice choice = ChoiceUnder(set, shape);
        times.calls.push_back({shape, 1, {choice}, Samples(cost_us.at(shape).at(choice), noise)});
      }
    }
    return trial;
  }

  // It outlives them.
  TuneOptions Options() {
    return {.explore = ExploreOptions{.plugin = "/plugin.so", .shapes = kShapes},
            .store_rules = [this](const std::string& digest, const std::string& text) {
              files_["/" + digest] = text;
              return std::filesystem::path("/" + digest);
            }};
  }

 private:
  static std::vector<AlgorithmChoice> PairsOf(const CollectiveShape& shape) {
    std::vector<AlgorithmChoice> pairs;
    for (const char* protocol : {"LL", "LL128", "Simple"}) {
      pairs.push_back({"Ring", protocol});
      if (shape.kind == Kind::kAllReduce) pairs.push_back({"Tree", protocol});
    }
    if (shape.nodes == 1) pairs.push_back({"NVLS", "Simple"});
    return pairs;
  }

  std::vector<double> Samples(double us, double spread) {
    std::normal_distribution<double> normal;
    std::vector<double> samples(5);
    for (double& sample : samples) sample = us * std::exp(spread * normal(random_));
    return samples;
  }

  std::mt19937 random_;
  std::map<std::pair<CollectiveShape, int>, double> by_channels_;
  std::map<std::string, std::string> files_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TESTS_REPLAY_EXPERIMENT_TUNE_PLANTED_CLUSTER_H_
