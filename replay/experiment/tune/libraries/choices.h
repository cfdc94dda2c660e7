#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TUNE_LIBRARIES_CHOICES_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TUNE_LIBRARIES_CHOICES_H_

#include <map>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "replay/backends/nccl/tuner_rules/tuner_rules.h"
#include "replay/experiment/tune/libraries/target.h"

namespace commreplay {

// What a rule may ask NCCL for, and how that is written.

// Calls of a shape that has no entry are left to NCCL.
using ChoiceByShape = std::map<CollectiveShape, AlgorithmChoice>;

// What the job and its settings rule out, beyond what NCCL itself declines.
struct ChoiceLimits {
  // The kinds, and sizes of groups, in which FP8 is reduced.
  std::set<std::pair<Kind, int32_t>> reduces_fp8;
  // A setting is in force under which some choices can corrupt data.
  bool has_unsafe_setting = false;
  // Ring and Tree need no hardware that could be broken.
  bool only_ring_and_tree = false;
};

std::set<std::pair<Kind, int32_t>> Fp8Reductions(const JobPlan& plan);

// The algorithms and protocols that are worth asking for, without channels.
std::vector<AlgorithmChoice> ChoicesFor(const CollectiveShape& shape, const TunedLibrary& library,
                                        const ChoiceLimits& limits);

// For these alone, NCCL keeps a rule's channels within those that the communicator has.
bool IsRingOrTree(const AlgorithmChoice& choice);

// Whether the log shows that NCCL did as it was asked. It gives a small call fewer channels.
bool Ran(const AlgorithmChoice& asked, std::span<const AlgorithmChoice> logged);

// `shapes` are all that the job has. Neighbouring sizes with one choice share a rule, which covers
// the sizes between them too.
std::vector<TunerRule> RulesFor(const ChoiceByShape& choices,
                                const std::set<CollectiveShape>& shapes);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TUNE_LIBRARIES_CHOICES_H_
