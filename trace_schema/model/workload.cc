#include "trace_schema/model/workload.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "trace_schema/model/folding.h"
#include "trace_schema/model/text.h"

namespace commreplay {

int32_t Workload::IndexOf(GlobalRank rank) const {
  if (rank.value() < std::ssize(ranks) && ranks[rank.value()].rank == rank) return rank.value();
  const auto found = std::ranges::lower_bound(ranks, rank, {}, &RankTrace::rank);
  return found != ranks.end() && found->rank == rank ? static_cast<int32_t>(found - ranks.begin())
                                                     : kNoIndex;
}

std::vector<GlobalRank> Workload::AbsentRanks() const {
  if (folding) return {};
  std::vector<GlobalRank> absent = FirstRanks(world_size);
  std::erase_if(absent, [&](GlobalRank rank) { return IndexOf(rank) != kNoIndex; });
  return absent;
}

bool Workload::IsTimed() const {
  return !ranks.empty() &&
         std::ranges::all_of(ranks, [](const RankTrace& trace) { return trace.program->timed; });
}

int64_t Workload::CallCount() const {
  int64_t count = 0;
  for (int32_t rank = 0; rank < std::ssize(ranks); ++rank) {
    count += std::ssize(ranks[rank].calls()) * WeightOfRank(*this, rank);
  }
  return count;
}

std::vector<const RankTrace*> Workload::DistinctPrograms() const {
  absl::flat_hash_set<const Program*> seen;
  std::vector<const RankTrace*> firsts;
  for (const RankTrace& trace : ranks) {
    if (seen.insert(trace.program.get()).second) firsts.push_back(&trace);
  }
  return firsts;
}

std::vector<GlobalRank> FirstRanks(int32_t count) {
  std::vector<GlobalRank> ranks;
  ranks.reserve(count);
  for (int32_t rank = 0; rank < count; ++rank) ranks.emplace_back(rank);
  return ranks;
}

bool IsCalled(const Group& group, const std::string& name) {
  return group.name == name || group.description == name ||
         (name.starts_with(group.name) &&
          name == fmt::format("{}@{}", group.name, group.members.front()));
}

std::string Describe(const Group& group) {
  return fmt::format("group {} ({})", group.name, FormatRanks(group.members));
}

std::string Describe(const RankTrace& trace) {
  if (trace.source.empty()) return fmt::format("rank {}", trace.rank);
  return fmt::format("rank {} ({}{})", trace.rank, trace.inferred ? "inferred from " : "",
                     trace.source);
}

std::string DescribePlace(const RankTrace& trace, int32_t call) {
  const std::optional<int64_t>& sequence = trace.calls()[call].sequence;
  return sequence ? fmt::format("seq {}", *sequence) : fmt::format("call {} of the rank", call + 1);
}

std::string DescribeCall(const Workload& workload, const RankTrace& trace, int32_t call) {
  const Call& described = trace.calls()[call];
  const Group& group = workload.GroupOf(trace, described);
  std::string what = Describe(described.ops);
  if (const Op& op = described.ops.front(); described.ops.size() == 1 && IsPointToPoint(op.kind) &&
                                            op.root_or_peer >= GroupRank(0) &&
                                            op.root_or_peer < GroupRank(group.size())) {
    what += fmt::format(" {} rank {}", op.kind == Kind::kSend ? "to" : "from",
                        group.members[op.root_or_peer.value()]);
  }
  return fmt::format("{} on {}, {}", what, Describe(group), DescribePlace(trace, call));
}

}  // namespace commreplay
