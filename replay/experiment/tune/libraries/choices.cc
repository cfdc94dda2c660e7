#include "replay/experiment/tune/libraries/choices.h"

#include <algorithm>
#include <tuple>

#include "replay/backends/nccl/settings/nccl_algorithms.h"
#include "replay/backends/nccl/settings/nccl_installation.h"

namespace commreplay {
namespace {

// Beyond this, NCCL keeps FP8 off a ring, whose long chain of sums loses precision.
constexpr int32_t kLongestFp8Ring = 8;

// Asking for one that cannot would cost iterations, and show only NCCL's own choice again.
bool CanRun(const std::string& algorithm, const CollectiveShape& shape,
            const TunedLibrary& library) {
  const auto collnet = library.variables.find("NCCL_COLLNET_ENABLE");
  const bool has_collnet =
      shape.nodes > 1 && collnet != library.variables.end() && collnet->second != "0";
  if (algorithm.starts_with("Collnet")) return has_collnet;
  if (algorithm == "NVLS") return shape.nodes == 1 || has_collnet;
  if (algorithm == "NVLSTree") return shape.nodes > 1 && shape.ranks > shape.nodes;
  return algorithm != "PAT" || shape.ranks == shape.nodes;
}

bool IsSafe(const AlgorithmChoice& choice, const CollectiveShape& shape,
            const ChoiceLimits& limits) {
  if (choice.algorithm == "Ring" && shape.ranks > kLongestFp8Ring &&
      limits.reduces_fp8.contains({shape.kind, shape.ranks}))
    return false;
  if (limits.has_unsafe_setting && choice.protocol == "LL128") return false;
  return IsRingOrTree(choice) || !(limits.only_ring_and_tree || limits.has_unsafe_setting);
}

}  // namespace

std::set<std::pair<Kind, int32_t>> Fp8Reductions(const JobPlan& plan) {
  std::set<std::pair<Kind, int32_t>> found;
  for (const RankPlan& rank : plan.ranks) {
    for (const PlannedCall& call : rank.calls) {
      for (const auto& [op, input, output] : call.ops) {
        const bool is_fp8 = op.type == DataType::kFloat8E4M3 || op.type == DataType::kFloat8E5M2;
        if (is_fp8 && Info(op.kind).reduces)
          found.emplace(op.kind, rank.communicators[call.communicator].size());
      }
    }
  }
  return found;
}

std::vector<AlgorithmChoice> ChoicesFor(const CollectiveShape& shape, const TunedLibrary& library,
                                        const ChoiceLimits& limits) {
  const NcclRelease release = ParseNcclRelease(library.version).value_or(kNewestKnownNccl);
  std::vector<AlgorithmChoice> choices;
  for (const std::string& algorithm : NcclAlgorithms(shape.kind, release)) {
    if (!CanRun(algorithm, shape, library)) continue;
    for (const std::string& protocol : NcclProtocols(algorithm)) {
      if (const AlgorithmChoice choice = {algorithm, protocol}; IsSafe(choice, shape, limits))
        choices.push_back(choice);
    }
  }
  return choices;
}

bool IsRingOrTree(const AlgorithmChoice& choice) {
  return choice.algorithm == "Ring" || choice.algorithm == "Tree";
}

bool Ran(const AlgorithmChoice& asked, std::span<const AlgorithmChoice> logged) {
  return std::ranges::any_of(logged, [&](const AlgorithmChoice& each) {
    return each.algorithm == asked.algorithm && each.protocol == asked.protocol &&
           (!asked.channels || (each.channels && each.channels <= asked.channels));
  });
}

std::vector<TunerRule> RulesFor(const ChoiceByShape& choices,
                                const std::set<CollectiveShape>& shapes) {
  const auto all_but_size = [](const TunerRule& r) {
    return std::tie(r.collective, r.algorithm, r.protocol, r.channels, r.nodes, r.ranks);
  };
  std::vector<TunerRule> rules;
  bool follows_rule = false;
  for (const CollectiveShape& shape : shapes) {
    const auto found = choices.find(shape);
    const bool followed_rule = std::exchange(follows_rule, found != choices.end());
    if (found == choices.end()) continue;
    const auto bytes = static_cast<uint64_t>(shape.size.value());
    const TunerRule rule = {
        .collective = ParseTunerCollective(NcclCollectiveName(shape.kind).value()).value(),
        .min_bytes = bytes,
        .max_bytes = bytes,
        .algorithm = ParseTunerAlgorithm(found->second.algorithm).value(),
        .protocol = ParseTunerProtocol(found->second.protocol).value(),
        .channels = found->second.channels,
        .nodes = shape.nodes,
        .ranks = shape.ranks};
    if (followed_rule && all_but_size(rules.back()) == all_but_size(rule)) {
      rules.back().max_bytes = bytes;
    } else {
      rules.push_back(rule);
    }
  }
  return rules;
}

}  // namespace commreplay
