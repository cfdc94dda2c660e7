#include "replay/analysis/traffic.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <map>
#include <tuple>

#include "trace_schema/model/folding.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/transform/dimensions.h"

namespace commreplay {
namespace {

// 2^24 calls of 1 TiB would overflow a plain sum.
template <typename Size>
void AddSaturating(Size& total, Size more) {
  total += std::min(more, Size(std::numeric_limits<int64_t>::max()) - total);
}

Bytes SizeOfCall(const Call& call, int group_size) {
  Bytes size(0);
  for (const Op& op : call.ops) AddSaturating(size, MessageSize(op, group_size));
  return size;
}

// One member's calls on one group.
struct MemberTraffic {
  int64_t calls = 0;
  Bytes bytes;
  std::map<Kind, Bytes> bytes_by_kind;
  std::map<Bytes, int64_t> all_reduces_by_size;
};

std::string LikelyRole(const MemberTraffic& traffic, const Group& group, Parallelism parallelism,
                       int64_t steps) {
  if (traffic.calls == 0) return "";
  if (group.size() == 1) return "a group of one";
  if (parallelism != Parallelism::kUnknown) return fmt::format("{} parallel", Name(parallelism));
  // Below this, a group only exchanges losses, norms and flags.
  constexpr int64_t kControlBytes = 256;
  if (traffic.bytes / traffic.calls < Bytes(kControlBytes)) return "control and metrics";
  const auto by_second = [](const auto& entry) { return entry.second; };
  if (traffic.bytes_by_kind.contains(Kind::kAllToAll) &&
      traffic.bytes_by_kind.at(Kind::kAllToAll) > traffic.bytes / 4) {
    return "experts or embeddings";
  }
  const Kind most = std::ranges::max_element(traffic.bytes_by_kind, {}, by_second)->first;
  if (IsPointToPoint(most)) return "pipeline";
  if (most == Kind::kAllGather || most == Kind::kReduceScatter) {
    return "sharded data or sequence parallel";
  }
  if (most != Kind::kAllReduce) return "distributing or collecting state";
  // Activations repeat one size in every layer, where gradient buckets differ.
  const int64_t repeats =
      std::ranges::max_element(traffic.all_reduces_by_size, {}, by_second)->second;
  const bool one_size = repeats >= 4 * steps && 2 * repeats > traffic.calls;
  // Layers of one width give buckets of one size, too.
  return one_size && group.size() <= 16 ? "tensor or data parallel" : "data parallel";
}

bool HasMisalignedShare(const Op& op, int group_size) {
  // A small call is bound by latency, whatever its alignment.
  constexpr Bytes kLeastThatMatters{int64_t{64} << 10};
  if (MessageSize(op, group_size) < kLeastThatMatters || group_size == 1) return false;
  const auto is_misaligned = [&](Elements share) {
    return SizeOf(share, op.type).value() % 16 != 0;
  };
  if (op.kind == Kind::kAllGather) return is_misaligned(op.input);
  if (op.kind == Kind::kReduceScatter) return is_misaligned(op.output);
  if (op.kind != Kind::kAllToAll) return false;
  return op.splits && !op.splits->input.empty()
             ? std::ranges::any_of(op.splits->input, is_misaligned)
             : is_misaligned(op.input / group_size);
}

// The most calls on one rank that `score` gives more than 0, and the call that it gives most.
template <typename Score>
Imbalance FindWorst(const Workload& workload, Score score) {
  Imbalance found;
  // Splits are as long as their group, and its members often share them.
  std::map<std::tuple<const Splits*, Kind, DataType, Elements, Elements>, double> scores;
  const auto score_once = [&](const Op& op, int group_size) {
    if (!op.splits) return score(op, group_size);
    const auto [entry, is_new] =
        scores.try_emplace({op.splits.get(), op.kind, op.type, op.input, op.output});
    if (is_new) entry->second = score(op, group_size);
    return entry->second;
  };
  for (const RankTrace& trace : workload.ranks) {
    int64_t count = 0;
    for (int32_t index = 0; index < std::ssize(trace.calls()); ++index) {
      const Call& call = trace.calls()[index];
      double worst = 0;
      for (const Op& op : call.ops) {
        worst = std::max(worst, score_once(op, workload.GroupOf(trace, call).size()));
      }
      count += worst > 0;
      if (worst <= found.worst_ratio) continue;
      found.worst_ratio = worst;
      found.worst_call =
          fmt::format("rank {}, {}", trace.rank, DescribeCall(workload, trace, index));
    }
    found.calls = std::max(found.calls, count);
  }
  return found;
}

constexpr int32_t kLongestSide = 64;
constexpr int32_t kShortestSide = 8;
constexpr int64_t kMostCells = int64_t{64} * kLongestSide * kLongestSide;

int32_t DivideUp(int32_t dividend, int32_t divisor) { return (dividend + divisor - 1) / divisor; }

// The groups that have all-to-alls, with the number of those.
std::map<int32_t, int64_t> CountAllToAlls(const Workload& workload) {
  std::map<int32_t, int64_t> counts;
  for (const RankTrace& trace : workload.ranks) {
    for (const Call& call : trace.calls()) {
      if (call.ops.front().kind != Kind::kAllToAll) continue;
      const Membership& membership = trace.MembershipOf(call);
      counts[membership.group] += membership.own_rank == GroupRank(0);
    }
  }
  return counts;
}

int32_t SideThatFits(const Workload& workload, const std::map<int32_t, int64_t>& counts) {
  int32_t side = kLongestSide;
  for (; side > kShortestSide; side /= 2) {
    int64_t cells = 0;
    for (const auto& [group, calls] : counts) {
      const int64_t own_side = std::min(side, workload.groups[group].size());
      cells += own_side * own_side;
    }
    if (cells <= kMostCells) break;
  }
  return side;
}

void AddShares(const Op& op, GroupRank sender, int32_t group_size, AllToAllMatrix& matrix) {
  std::vector<int64_t>& row = matrix.bytes[sender.value() / matrix.block];
  const bool is_even = !op.splits || op.splits->input.empty();
  for (int32_t first = 0; first < group_size; first += matrix.block) {
    const int32_t end = std::min(first + matrix.block, group_size);
    Elements elements(is_even ? (op.input / group_size).value() * (end - first) : 0);
    for (int32_t member = first; !is_even && member < end; ++member) {
      elements += op.splits->input[member];
    }
    AddSaturating(row[first / matrix.block], SizeOf(elements, op.type).value());
  }
}

}  // namespace

RankInspection InspectRank(const RankTrace& trace) {
  RankInspection inspection{.rank = trace.rank, .source = trace.source};
  for (const Call& call : trace.calls()) {
    for (const Op& op : call.ops) {
      OpTotals& totals = inspection.ops[op.kind];
      totals.count += call.is_point_to_point() || &op == &call.ops.front();
      AddSaturating(totals.input, op.input);
      AddSaturating(totals.input_bytes, op.input_bytes());
    }
  }
  return inspection;
}

std::vector<GroupInspection> InspectGroups(const Workload& workload) {
  std::vector<GroupInspection> groups;
  for (const Group& group : workload.groups) groups.push_back({.group = group});
  std::vector<Parallelism> parallelisms(groups.size());
  for (const Dimension& dimension : FindDimensions(workload).all) {
    for (const int32_t group : dimension.groups) {
      groups[group].dimension = dimension.name;
      parallelisms[group] = dimension.parallelism;
    }
  }
  for (const RankTrace& trace : workload.ranks) {
    std::map<int32_t, MemberTraffic> by_group;
    for (const Call& call : trace.calls()) {
      MemberTraffic& traffic = by_group[trace.MembershipOf(call).group];
      const Bytes size = SizeOfCall(call, workload.GroupOf(trace, call).size());
      ++traffic.calls;
      AddSaturating(traffic.bytes, size);
      AddSaturating(traffic.bytes_by_kind[call.ops.front().kind], size);
      if (call.ops.front().kind == Kind::kAllReduce) ++traffic.all_reduces_by_size[size];
    }
    for (const auto& [index, traffic] : by_group) {
      GroupInspection& group = groups[index];
      if (traffic.calls <= group.calls) continue;
      group.calls = traffic.calls;
      group.bytes = traffic.bytes;
      group.likely_role =
          LikelyRole(traffic, group.group, parallelisms[index], std::ssize(trace.program->steps));
    }
  }
  CopyToAlikeGroups(workload, [&](int32_t from, int32_t to) {
    groups[to].calls = groups[from].calls;
    groups[to].bytes = groups[from].bytes;
    groups[to].likely_role = groups[from].likely_role;
  });
  return groups;
}

std::vector<SizeBand> FindSizeBands(const Workload& workload) {
  using Bands = std::map<std::pair<Kind, int>, SizeBand>;
  Bands busiest;
  for (const RankTrace& trace : workload.ranks) {
    Bands own;
    const auto add = [&](Kind kind, Bytes size) {
      const int power = (std::bit_width(static_cast<uint64_t>(size.value())) + 3) / 4;
      SizeBand& band = own.try_emplace({kind, power}, SizeBand{kind, size, size}).first->second;
      band.smallest = std::min(band.smallest, size);
      band.largest = std::max(band.largest, size);
      ++band.count;
      AddSaturating(band.bytes, size);
    };
    for (const Call& call : trace.calls()) {
      const int group_size = workload.GroupOf(trace, call).size();
      if (!call.is_point_to_point()) {
        add(call.ops.front().kind, SizeOfCall(call, group_size));
        continue;
      }
      for (const Op& op : call.ops) add(op.kind, MessageSize(op, group_size));
    }
    for (const auto& [key, band] : own) {
      if (band.count > busiest[key].count) busiest[key] = band;
    }
  }
  std::vector<SizeBand> bands;
  for (const auto& [key, band] : busiest) bands.push_back(band);
  return bands;
}

std::optional<Imbalance> FindUnevenAllToAlls(const Workload& workload) {
  const Imbalance found = FindWorst(workload, [](const Op& op, int group_size) {
    if (op.kind != Kind::kAllToAll || !op.splits) return 0.0;
    const auto excess = [&](const std::vector<Elements>& shares, Elements total) {
      if (shares.empty() || std::ranges::min(shares) == std::ranges::max(shares)) return 0.0;
      return static_cast<double>(std::ranges::max(shares).value()) * group_size /
             static_cast<double>(total.value());
    };
    return std::max(excess(op.splits->input, op.input), excess(op.splits->output, op.output));
  });
  return found.calls > 0 ? std::optional(found) : std::nullopt;
}

std::optional<Misalignment> FindMisalignedShares(const Workload& workload) {
  const Imbalance found = FindWorst(workload, [](const Op& op, int group_size) {
    return HasMisalignedShare(op, group_size)
               ? static_cast<double>(MessageSize(op, group_size).value())
               : 0.0;
  });
  if (found.calls == 0) return std::nullopt;
  return Misalignment{found.calls, found.worst_call};
}

std::vector<AllToAllMatrix> SumAllToAlls(const Workload& workload, Notes& notes) {
  const std::map<int32_t, int64_t> counts = CountAllToAlls(workload);
  const int32_t longest_side = SideThatFits(workload, counts);
  std::vector<AllToAllMatrix> matrices;
  std::vector<int32_t> matrix_of_group(workload.groups.size(), kNoIndex);
  int64_t cells = 0;
  for (const auto& [group, calls] : counts) {
    const int32_t block = DivideUp(workload.groups[group].size(), longest_side);
    const int32_t side = DivideUp(workload.groups[group].size(), block);
    if ((cells += int64_t{side} * side) > kMostCells) {
      AddNote(notes, NoteCode::kMatricesLimited,
              fmt::format("The result has all-to-all matrices for only the first {} of {} groups.",
                          matrices.size(), counts.size()));
      break;
    }
    matrix_of_group[group] = static_cast<int32_t>(matrices.size());
    matrices.push_back({group, calls, block, std::vector(side, std::vector<int64_t>(side))});
  }
  for (const RankTrace& trace : workload.ranks) {
    for (const Call& call : trace.calls()) {
      const auto [group, own_rank] = trace.MembershipOf(call);
      if (call.ops.front().kind != Kind::kAllToAll || matrix_of_group[group] == kNoIndex) continue;
      for (const Op& op : call.ops) {
        AddShares(op, own_rank, workload.groups[group].size(), matrices[matrix_of_group[group]]);
      }
    }
  }
  return matrices;
}

}  // namespace commreplay
