#include "replay/analysis/like_groups.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "replay/analysis/statistics.h"

namespace commreplay {
namespace {

// A link at 70% gives 1.43.
constexpr double kLeastSlowRatio = 1.2;
// A slow link holds up every call, and a busy host only some. So nine tenths of a slow group's
// calls must take this much longer, and longer again by as much as times vary within a group.
constexpr double kLeastRatioOfMost = 1.1;
constexpr size_t kFewestSamples = 3;
// The time of a smaller call is latency, which says little of a link.
constexpr Bytes kLeastComparedSize{64 << 10};
constexpr size_t kMostGroupsKept = 64;

// The dimension, the numbers of ranks and of hosts, the kind, and the size to a quarter of a
// doubling.
using LikeCalls = std::tuple<int32_t, size_t, size_t, Kind, int64_t>;

struct TimedGroup {
  GroupBesideItsLike group;
  struct Calls {
    double bytes = 0;
    std::vector<double> us_per_byte;
  };
  std::map<LikeCalls, Calls> calls;
};

std::vector<TimedGroup> GatherGroups(const MeasuredRun& run,
                                     std::span<const std::string> host_of_rank) {
  std::vector<TimedGroup> groups;
  // By group, and for sends and receives by their ranks too.
  std::map<std::pair<int32_t, std::vector<GlobalRank>>, size_t> index_of;
  for (size_t index = 0; index < run.calls.size(); ++index) {
    const Match& match = run.matching.matches[index];
    const int32_t dimension = run.dimensions.of_group[run.matching.GroupIndexOf(match)];
    const std::optional<CallFigures>& figures = run.calls[index];
    if (!figures || figures->upper_bound || figures->transfer_us <= 0 || dimension == kNoIndex)
      continue;
    const CallClass call = ClassOf(run.workload, run.matching, match);
    if (call.bus_size < kLeastComparedSize) continue;
    std::vector<GlobalRank> partners;
    for (const CallRef ref : call.kind == Kind::kSend ? run.matching.ParticipantsOf(match)
                                                      : std::span<const CallRef>()) {
      partners.push_back(run.workload.ranks[ref.rank].rank);
    }
    const auto [entry, is_new] = index_of.try_emplace({call.group, partners}, groups.size());
    if (is_new) {
      if (partners.empty()) partners = run.workload.groups[call.group].members;
      std::set<std::string> hosts;
      for (const GlobalRank rank : partners) {
        if (!host_of_rank.empty()) hosts.insert(host_of_rank[rank.value()]);
      }
      if (hosts.contains("")) hosts.clear();
      groups.push_back({{run.dimensions.all[dimension].name,
                         std::move(partners),
                         {hosts.begin(), hosts.end()}}});
    }
    TimedGroup& timed = groups[entry->second];
    const auto bytes = static_cast<double>(call.bus_size.value());
    TimedGroup::Calls& calls =
        timed.calls[{dimension, timed.group.ranks.size(), timed.group.hosts.size(), call.kind,
                     std::llround(4 * std::log2(bytes))}];
    calls.bytes = bytes;
    for (const double sample_us :
         run.samples_us.empty() ? std::span(&figures->transfer_us, 1) : run.samples_us[index]) {
      calls.us_per_byte.push_back(sample_us / bytes);
    }
  }
  return groups;
}

// For the calls that several groups make. One slow host can be in half of them, so it is the lower
// quartile of the groups' medians.
std::map<LikeCalls, double> UsualTimes(const std::vector<TimedGroup>& groups) {
  std::map<LikeCalls, std::vector<double>> medians;
  for (const TimedGroup& timed : groups) {
    for (const auto& [key, calls] : timed.calls) medians[key].push_back(*Median(calls.us_per_byte));
  }
  std::map<LikeCalls, double> usual;
  for (auto& [key, all] : medians) {
    std::ranges::sort(all);
    if (all.size() > 1 && all.front() > 0) usual[key] = all[(all.size() - 1) / 4];
  }
  return usual;
}

// A group's times over the usual ones, each with the usual time as its weight.
class WeightedRatios {
 public:
  WeightedRatios(const TimedGroup& timed, const std::map<LikeCalls, double>& usual) {
    for (const auto& [key, calls] : timed.calls) {
      const auto found = usual.find(key);
      if (found == usual.end()) continue;
      for (const double time : calls.us_per_byte) {
        total_ += ratios_.emplace_back(time / found->second, found->second * calls.bytes).second;
      }
    }
    std::ranges::sort(ratios_);
  }

  size_t size() const { return ratios_.size(); }

  double At(double fraction) const {
    double below = 0;
    for (const auto& [ratio, weight] : ratios_) {
      if ((below += weight) >= fraction * total_) return ratio;
    }
    return ratios_.back().first;
  }

 private:
  std::vector<std::pair<double, double>> ratios_;
  double total_ = 0;
};

}  // namespace

std::optional<LikeGroups> CompareLikeGroups(const MeasuredRun& run) {
  // A group with an unnamed host would have no like. An absent rank's groups have no times anyway.
  const auto is_unnamed = [&](const RankTrace& trace) {
    return !trace.inferred && run.hosts[trace.rank.value()].empty();
  };
  std::span<const std::string> hosts = run.hosts;
  if (!hosts.empty() && std::ranges::any_of(run.workload.ranks, is_unnamed)) hosts = {};
  std::vector<TimedGroup> groups = GatherGroups(run, hosts);
  const std::map<LikeCalls, double> usual = UsualTimes(groups);
  LikeGroups like;
  std::vector<double> ratio_of_most;
  std::map<std::string, std::vector<double>> spreads;
  for (TimedGroup& timed : groups) {
    const WeightedRatios ratios(timed, usual);
    if (ratios.size() < kFewestSamples) continue;
    timed.group.ratio = ratios.At(0.5);
    ratio_of_most.push_back(ratios.At(0.1));
    spreads[timed.group.dimension].push_back((ratios.At(0.75) - ratios.At(0.25)) /
                                             timed.group.ratio);
    like.groups.push_back(std::move(timed.group));
  }
  like.compared = std::ssize(like.groups);
  if (like.compared < 2) return std::nullopt;
  for (auto& [dimension, all] : spreads) all = {*Median(all)};
  for (size_t index = 0; index < like.groups.size(); ++index) {
    GroupBesideItsLike& group = like.groups[index];
    group.slow = group.ratio >= kLeastSlowRatio &&
                 ratio_of_most[index] >= kLeastRatioOfMost + spreads[group.dimension].front();
  }
  like.slow = FindSlowParts(like.groups, hosts);
  std::ranges::stable_sort(like.groups, std::greater(), [](const GroupBesideItsLike& group) {
    return std::pair(group.slow, group.ratio);
  });
  like.groups.resize(std::min(like.groups.size(), kMostGroupsKept));
  return like;
}

}  // namespace commreplay
