#include "replay/analysis/like_groups.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "replay/analysis/statistics.h"

namespace commreplay {
namespace {

constexpr size_t kMostSlowParts = 16;
// A group nearer to its like than this shows that all its parts are sound. One between this and
// slow shows nothing.
constexpr double kMostSoundRatio = 1.15;
// A part that made one group five times as slow would not leave another at 1.3. So a part is also
// cleared by a group whose ratio is below the slow one's to this power, which gives 1.15 for 1.43.
constexpr double kClearingPower = 0.4;

// Something that can slow a group down.
struct Suspect {
  SlowPart::Sort sort = SlowPart::Sort::kHost;
  // A host's network and its own links fail apart, and so do a GPU's.
  bool between_hosts = false;
  std::vector<std::string> hosts;
  GlobalRank rank;

  friend auto operator<=>(const Suspect&, const Suspect&) = default;
};

std::vector<Suspect> SuspectsOf(const GroupBesideItsLike& group) {
  using Sort = SlowPart::Sort;
  const bool between_hosts = group.hosts.size() > 1;
  std::vector<Suspect> suspects;
  for (const std::string& host : group.hosts)
    suspects.push_back({Sort::kHost, between_hosts, {host}});
  for (const GlobalRank rank : group.ranks)
    suspects.push_back({Sort::kRank, between_hosts, {}, rank});
  // Among more hosts, the trace does not show which are neighbours.
  if (group.hosts.size() == 2) suspects.push_back({Sort::kLink, true, group.hosts});
  return suspects;
}

// `tied` each explain all of `slow`.
SlowPart Decide(const std::vector<Suspect>& tied,
                const std::vector<const GroupBesideItsLike*>& slow,
                std::span<const std::string> hosts) {
  using Sort = SlowPart::Sort;
  std::vector<double> ratios;
  for (const GroupBesideItsLike* group : slow) ratios.push_back(group->ratio);
  SlowPart part{.groups = std::ssize(slow), .ratio = *Median(ratios)};
  std::map<Sort, int> counts;
  std::set<std::string> named;
  for (const Suspect& suspect : tied) {
    ++counts[suspect.sort];
    named.insert(suspect.hosts.begin(), suspect.hosts.end());
    if (suspect.sort == Sort::kRank) part.ranks.push_back(suspect.rank);
  }
  const auto host_of = [&](GlobalRank rank) { return hosts.empty() ? "" : hosts[rank.value()]; };
  for (const GlobalRank rank : part.ranks) named.insert(host_of(rank));
  named.erase("");
  part.hosts = {named.begin(), named.end()};
  if (part.ranks.size() == 1 && named.size() <= 1) {
    const bool is_alone = std::ranges::count(hosts, "") == 0 &&
                          std::ranges::count(hosts, host_of(part.ranks.front())) == 1;
    part.sort = is_alone ? Sort::kHost : Sort::kRank;
  } else if (named.size() == 1 && counts[Sort::kHost] == 1) {
    part.sort = Sort::kHost;
  } else if (tied.size() == 1 && counts[Sort::kLink] == 1) {
    part.sort = Sort::kLink;
  }
  if (!part.ranks.empty()) return part;
  std::set<GlobalRank> ranks;
  for (const GroupBesideItsLike* group : slow) {
    for (const GlobalRank rank : group->ranks) {
      if (named.empty() || named.contains(host_of(rank))) ranks.insert(rank);
    }
  }
  part.ranks = {ranks.begin(), ranks.end()};
  return part;
}

}  // namespace

std::vector<SlowPart> FindSlowParts(std::span<const GroupBesideItsLike> groups,
                                    std::span<const std::string> hosts) {
  std::vector<const GroupBesideItsLike*> unexplained;
  for (const GroupBesideItsLike& group : groups) {
    if (group.slow) unexplained.push_back(&group);
  }
  std::map<Suspect, double> least_ratio;
  for (const GroupBesideItsLike& group : unexplained.empty() ? groups.first(0) : groups) {
    for (Suspect& suspect : SuspectsOf(group)) {
      double& least = least_ratio.try_emplace(std::move(suspect), group.ratio).first->second;
      least = std::min(least, group.ratio);
    }
  }
  std::vector<SlowPart> parts;
  while (!unexplained.empty() && parts.size() < kMostSlowParts) {
    std::map<Suspect, std::vector<const GroupBesideItsLike*>> explains;
    std::vector<const GroupBesideItsLike*> most = {unexplained.front()};
    for (const GroupBesideItsLike* group : unexplained) {
      const double clearing = std::max(kMostSoundRatio, std::pow(group->ratio, kClearingPower));
      for (const Suspect& suspect : SuspectsOf(*group)) {
        if (least_ratio[suspect] >= clearing) explains[suspect].push_back(group);
      }
    }
    for (const auto& [suspect, slow] : explains) {
      if (slow.size() > most.size()) most = slow;
    }
    std::vector<Suspect> tied;
    for (const auto& [suspect, slow] : explains) {
      if (slow == most) tied.push_back(suspect);
    }
    parts.push_back(Decide(tied, most, hosts));
    std::erase_if(unexplained,
                  [&](const auto* group) { return std::ranges::binary_search(most, group); });
  }
  return parts;
}

}  // namespace commreplay
