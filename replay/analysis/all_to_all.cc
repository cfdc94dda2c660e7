#include "replay/analysis/all_to_all.h"

#include <algorithm>
#include <map>
#include <utility>

#include "fmt/format.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay {
namespace {

constexpr int32_t kLongestSide = 64;
constexpr int32_t kShortestSide = 8;
constexpr int64_t kMostCells = int64_t{64} * kLongestSide * kLongestSide;

int32_t DivideUp(int32_t dividend, int32_t divisor) { return (dividend + divisor - 1) / divisor; }

void AddToCell(int64_t& total, Bytes more) { total += std::min(more.value(), INT64_MAX - total); }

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
    AddToCell(row[first / matrix.block], SizeOf(elements, op.type));
  }
}

}  // namespace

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
