#ifndef COMMREPLAY_REPLAY_ANALYSIS_LIKE_GROUPS_H_
#define COMMREPLAY_REPLAY_ANALYSIS_LIKE_GROUPS_H_

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "replay/analysis/measured_run.h"

// Finds the groups that are slower than their like, and what they share.

namespace commreplay {

// Groups are alike if they are of one dimension, have as many ranks on as many hosts, and make
// calls of the same kinds and sizes. The partners of sends and receives count as a group.
std::optional<LikeGroups> CompareLikeGroups(const MeasuredRun& run);

// The fewest hosts, ranks and links that explain the slow ones among `groups`. `hosts` is by rank,
// or empty.
std::vector<SlowPart> FindSlowParts(std::span<const GroupBesideItsLike> groups,
                                    std::span<const std::string> hosts);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_LIKE_GROUPS_H_
