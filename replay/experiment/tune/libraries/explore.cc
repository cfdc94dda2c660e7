#include "replay/experiment/tune/libraries/explore.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>
#include <utility>

#include "fmt/ranges.h"
#include "replay/analysis/statistics.h"
#include "replay/backends/nccl/settings/nccl_algorithms.h"
#include "replay/experiment/trials/digest.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

// One choice beats another if it is faster by this much, and in this share of the rounds.
constexpr double kLeastGainOfCall = 0.02;
constexpr double kLeastGainOfStep = 0.005;
constexpr double kShareOfRoundsToWin = 0.8;
// How many of a shape's algorithms and protocols go on to be tried with each number of channels.
constexpr size_t kFinalists = 3;
constexpr std::array kChannelCounts = {2, 4, 8, 16, 32};
// Where gaps are loads, so many kinds of collective are also tried under each of these limits.
constexpr size_t kMostLimitedCollectives = 3;
constexpr std::array kChannelLimits = {4, 8, 16};

using Samples = std::vector<double>;

// Samples with one index are from one round, and so share whatever slowed the machine then.
Samples RatiosByRound(const Samples& times, const Samples& reference) {
  Samples ratios;
  for (size_t round = 0; round < std::min(times.size(), reference.size()); ++round) {
    if (reference[round] > 0) ratios.push_back(times[round] / reference[round]);
  }
  return ratios;
}

double TypicalRatio(const Samples& times, const Samples& reference) {
  return Median(RatiosByRound(times, reference)).value_or(1);
}

bool Beats(const Samples& times, const Samples& reference, double least_gain) {
  const Samples ratios = RatiosByRound(times, reference);
  const auto won = std::ranges::count_if(ratios, [](double ratio) { return ratio < 1; });
  return Median(ratios).value_or(1) < 1 - least_gain &&
         static_cast<double>(won) >= kShareOfRoundsToWin * static_cast<double>(ratios.size());
}

// One way in which the calls of a shape ran.
struct Contender {
  // Absent for NCCL's own choice.
  std::optional<AlgorithmChoice> asked;
  ShapeTimes times;

  double typical_us() const { return Median(times.samples_us).value_or(0); }
  int32_t channels() const {
    int32_t most = 0;
    for (const AlgorithmChoice& each : times.choices)
      most = std::max(most, each.channels.value_or(0));
    return most;
  }
};

// From one launch. NCCL's own choice comes first, and a simple rule before one with channels.
using Contenders = std::vector<Contender>;

// The fastest of many is faster than its equals by chance, by up to about two standard errors.
double GainByChance(const Contenders& contenders) {
  Samples deviations;
  for (const Contender& each : contenders) {
    const double typical_us = each.typical_us();
    for (const double us : each.times.samples_us) {
      if (us != typical_us) deviations.push_back(std::abs(us / typical_us - 1));
    }
  }
  // A ratio of two medians of n samples errs by some 2.6 typical deviations over the root of n.
  const auto rounds = static_cast<double>(contenders.front().times.samples_us.size());
  const double error = 2.6 * Median(deviations).value_or(0) / std::sqrt(rounds);
  return 1 - std::exp(-2 * error);
}

// The first that the fastest does not beat. Absent if that is NCCL's own choice.
std::optional<AlgorithmChoice> BestOf(const Contenders& contenders) {
  const Contender& fastest = *std::ranges::min_element(contenders, {}, &Contender::typical_us);
  const double least_gain = std::max(kLeastGainOfCall, GainByChance(contenders));
  const auto is_beaten = [&](const Contender& each) {
    return Beats(fastest.times.samples_us, each.times.samples_us, least_gain);
  };
  return std::ranges::find_if_not(contenders, is_beaten)->asked;
}

void SetChoice(const CollectiveShape& shape, const std::optional<AlgorithmChoice>& choice,
               ChoiceByShape& choices) {
  choices.erase(shape);
  if (choice) choices.emplace(shape, *choice);
}

// All sizes of one kind, on communicators of one shape.
using Collective = std::tuple<Kind, int32_t, int32_t>;

Collective CollectiveOf(const CollectiveShape& shape) {
  return {shape.kind, shape.ranks, shape.nodes};
}

class Explorer {
 public:
  Explorer(const Variant& base, const TunedLibrary& library, ExploreOptions options, Trials& trials)
      : variant_(base), library_(library), options_(std::move(options)), trials_(trials) {
    exploration_.variant = base.name;
    variant_.name = base.name + " with sets of rules";
    variant_.variables["NCCL_TUNER_PLUGIN"] = options_.plugin.string();
  }

  absl::StatusOr<Explored> Run() && {
    CR_RETURN_IF_ERROR(TryAlgorithms());
    const std::string first_failure = std::exchange(exploration_.cut_short, "");
    if (!first_failure.empty()) {
      options_.limits.only_ring_and_tree = true;
      CR_RETURN_IF_ERROR(TryAlgorithms());
    }
    CR_RETURN_IF_ERROR(TryChannels());
    for (const auto& [shape, contenders] : contenders_) SetChoice(shape, BestOf(contenders), best_);
    CR_RETURN_IF_ERROR(TryWholeSets());
    Report();
    exploration_.finished = exploration_.cut_short.empty();
    if (exploration_.finished && !first_failure.empty())
      exploration_.cut_short = "only Ring and Tree were tried, since " + first_failure;
    return Explored{std::move(exploration_), RulesFor(best_, options_.shapes)};
  }

 private:
  // The first set leaves all to NCCL. The result is empty if the launch failed or had no time.
  absl::StatusOr<std::vector<RuleSetTimes>> Launch(std::string_view purpose,
                                                   const std::vector<ChoiceByShape>& sets) {
    if (exploration_.launches > 0 && trials_.TimeSpent() >= 1) {
      exploration_.cut_short = "the time was spent";
      return std::vector<RuleSetTimes>();
    }
    std::vector<std::string> texts;
    for (const ChoiceByShape& set : sets)
      texts.push_back(FormatTunerRules(RulesFor(set, options_.shapes)));
    // A resumed search may come to other sets, for which the stored times must not stand.
    const std::string stage =
        fmt::format("{}-{:.8}", purpose, DigestOf(fmt::format("{}", fmt::join(texts, ""))));
    const Round round = {.stage = stage, .number = exploration_.launches++, .rule_sets = texts};
    CR_ASSIGN_OR_RETURN(std::vector<Trial> launched, trials_.Run(round, {&variant_, 1}));
    Trial& trial = launched.front();
    if (trial.rule_sets.size() != sets.size()) {
      exploration_.cut_short = "a launch failed: " + trial.error.substr(0, trial.error.find('\n'));
      return std::vector<RuleSetTimes>();
    }
    return std::move(trial.rule_sets);
  }

  // All shapes go through their lists at once.
  absl::Status Try(std::string_view purpose,
                   const std::map<CollectiveShape, std::vector<AlgorithmChoice>>& lists) {
    std::vector<ChoiceByShape> sets(1);
    for (const auto& [shape, list] : lists) {
      sets.resize(std::max(sets.size(), 1 + list.size()));
      for (size_t index = 0; index < list.size(); ++index) sets[1 + index][shape] = list[index];
    }
    if (sets.size() == 1) return absl::OkStatus();
    CR_ASSIGN_OR_RETURN(const std::vector<RuleSetTimes> times, Launch(purpose, sets));
    if (!times.empty()) contenders_.clear();
    for (size_t set = 0; set < times.size(); ++set) {
      for (const ShapeTimes& calls : times[set].calls) {
        const auto asked = sets[set].find(calls.shape);
        if (set == 0 && options_.shapes.contains(calls.shape)) {
          contenders_[calls.shape] = {{.times = calls}};
        } else if (asked != sets[set].end() && contenders_.contains(calls.shape)) {
          Enter(asked->second, calls);
        }
      }
    }
    return absl::OkStatus();
  }

  void Enter(const AlgorithmChoice& asked, const ShapeTimes& times) {
    Contenders& contenders = contenders_[times.shape];
    TriedChoice& tried = tried_[times.shape][asked] = {asked, times.choices};
    if (!Ran(asked, times.choices)) return;
    tried.ratio = TypicalRatio(times.samples_us, contenders.front().times.samples_us);
    // What ran just as another did could win only by chance.
    const auto ran_alike = [&](const Contender& each) {
      return each.times.choices == times.choices;
    };
    if (std::ranges::none_of(contenders, ran_alike)) contenders.push_back({asked, times});
  }

  absl::Status TryAlgorithms() {
    std::map<CollectiveShape, std::vector<AlgorithmChoice>> lists;
    for (const CollectiveShape& shape : options_.shapes)
      lists[shape] = ChoicesFor(shape, library_, options_.limits);
    return Try("algorithms", lists);
  }

  // The finalists are timed afresh, so that the luck that chose them does not make a rule.
  absl::Status TryChannels() {
    std::map<CollectiveShape, std::vector<AlgorithmChoice>> lists;
    for (const auto& [shape, contenders] : contenders_) {
      std::vector<std::pair<double, AlgorithmChoice>> by_time;
      for (const auto& [asked, tried] : tried_[shape]) {
        if (tried.ratio) by_time.emplace_back(*tried.ratio, asked);
      }
      std::ranges::sort(by_time);
      by_time.resize(std::min(by_time.size(), kFinalists));
      std::vector<AlgorithmChoice>& list = lists[shape];
      for (const auto& [ratio, asked] : by_time) list.push_back(asked);
      // Before 2.24, the log could not show that NCCL took the channels.
      if (contenders.front().channels() == 0) continue;
      for (const int32_t channels : kChannelCounts) {
        for (const auto& [ratio, asked] : by_time) {
          if (IsRingOrTree(asked)) list.push_back({asked.algorithm, asked.protocol, channels});
        }
      }
    }
    return Try("channels", lists);
  }

  // Those that take the most time.
  std::vector<Collective> CollectivesToLimit() const {
    if (!options_.gaps_are_loads) return {};
    std::map<Collective, double> time_us;
    for (const auto& [shape, contenders] : contenders_)
      time_us[CollectiveOf(shape)] += contenders.front().typical_us();
    std::vector<Collective> collectives;
    for (const auto& [collective, total] : time_us) collectives.push_back(collective);
    std::ranges::stable_sort(collectives, std::greater(), [&](auto& c) { return time_us[c]; });
    collectives.resize(std::min(collectives.size(), kMostLimitedCollectives));
    return collectives;
  }

  // The best choices but for `collective`, which keeps to `limit` channels, or else is left to
  // NCCL.
  ChoiceByShape Limited(const Collective& collective, std::optional<int32_t> limit) const {
    ChoiceByShape choices = best_;
    for (auto [shape, contenders] : contenders_) {
      if (CollectiveOf(shape) != collective) continue;
      std::erase_if(contenders, [&](const Contender& each) {
        return limit ? each.channels() > *limit : each.asked.has_value();
      });
      if (!contenders.empty()) SetChoice(shape, BestOf(contenders), choices);
    }
    return choices;
  }

  // A call's own time does not show what its channels cost the compute beside it. The step does.
  absl::Status TryWholeSets() {
    std::vector<ChoiceByShape> sets = {{}};
    const auto index_of = [&](const ChoiceByShape& set) {
      const size_t index = std::ranges::find(sets, set) - sets.begin();
      if (index == sets.size()) sets.push_back(set);
      return index;
    };
    const size_t fastest_calls = index_of(best_);
    std::map<Collective, std::vector<size_t>> alternatives;
    for (const Collective& collective : CollectivesToLimit()) {
      alternatives[collective].push_back(index_of(Limited(collective, std::nullopt)));
      for (const int32_t limit : kChannelLimits)
        alternatives[collective].push_back(index_of(Limited(collective, limit)));
    }
    if (sets.size() == 1) return absl::OkStatus();
    CR_ASSIGN_OR_RETURN(const std::vector<RuleSetTimes> times, Launch("rules", sets));
    if (times.empty()) return absl::OkStatus();

    const Samples& reference = times[fastest_calls].step_samples_us;
    const auto ratio_of = [&](size_t set) {
      return TypicalRatio(times[set].step_samples_us, reference);
    };
    double ratio = TypicalRatio(reference, times.front().step_samples_us);
    for (const auto& [collective, indices] : alternatives) {
      const size_t set = std::ranges::min(indices, {}, ratio_of);
      if (!Beats(times[set].step_samples_us, reference, kLeastGainOfStep)) continue;
      ratio *= ratio_of(set);
      const auto is_its_own = [&](const auto& entry) {
        return CollectiveOf(entry.first) == collective;
      };
      std::erase_if(best_, is_its_own);
      std::ranges::copy_if(sets[set], std::inserter(best_, best_.end()), is_its_own);
    }
    if (!best_.empty()) exploration_.ratio = ratio;
    return absl::OkStatus();
  }

  void Report() {
    for (const auto& [shape, contenders] : contenders_) {
      const Contender& own = contenders.front();
      ExploredCalls& calls = exploration_.calls.emplace_back(
          ExploredCalls{.shape = shape,
                        .count = own.times.count,
                        .own = own.times.choices,
                        .own_us = own.typical_us() / static_cast<double>(own.times.count)});
      for (const auto& [asked, tried] : tried_[shape]) calls.tried.push_back(tried);
      if (best_.contains(shape)) calls.chosen = tried_[shape].at(best_.at(shape));
    }
    std::ranges::stable_sort(exploration_.calls, std::greater(), [](const ExploredCalls& calls) {
      return calls.own_us * static_cast<double>(calls.count);
    });
    if (contenders_.empty() && exploration_.cut_short.empty())
      exploration_.cut_short = "NCCL's log named none of its choices";
  }

  Variant variant_;
  const TunedLibrary& library_;
  ExploreOptions options_;
  Trials& trials_;
  Exploration exploration_;
  // From the latest launch that compared choices.
  std::map<CollectiveShape, Contenders> contenders_;
  std::map<CollectiveShape, std::map<AlgorithmChoice, TriedChoice>> tried_;
  ChoiceByShape best_;
};

}  // namespace

std::set<CollectiveShape> ShapesOf(const Measurement& measurement) {
  std::set<CollectiveShape> shapes;
  for (const ClassTime& each : measurement.classes) {
    if (NcclCollectiveName(each.id.kind) && each.id.size > Bytes(0) && each.group_size > 1)
      shapes.insert(each.shape());
  }
  return shapes;
}

absl::StatusOr<Explored> Explore(const Variant& base, const TunedLibrary& library,
                                 const ExploreOptions& options, Trials& trials) {
  return Explorer(base, library, options, trials).Run();
}

}  // namespace commreplay
