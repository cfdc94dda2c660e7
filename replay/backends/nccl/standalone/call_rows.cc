#include "replay/backends/nccl/standalone/call_rows.h"

#include <algorithm>
#include <optional>
#include <tuple>
#include <vector>

#include "absl/strings/ascii.h"
#include "fmt/format.h"

namespace commreplay {
namespace {

std::string InCapitals(std::string_view name) { return absl::AsciiStrToUpper(std::string(name)); }

std::string TypeInC(DataType type) {
  if (type == DataType::kFloat8E4M3) return "FLOAT8_E4M3";
  return type == DataType::kFloat8E5M2 ? "FLOAT8_E5M2" : InCapitals(Name(type));
}

std::string_view ReduceOpInC(ReduceOp op) {
  switch (op) {
    case ReduceOp::kSum:
      return "ncclSum";
    case ReduceOp::kProduct:
      return "ncclProd";
    case ReduceOp::kMax:
      return "ncclMax";
    case ReduceOp::kMin:
      return "ncclMin";
    case ReduceOp::kAverage:
      return "ncclAvg";
  }
  std::abort();
}

GpuAddress PartOf(GpuAddress whole, const NcclOp& op, GroupRank member) {
  return whole + SizeOf(op.count, op.type) * int64_t{member.value()};
}

// The group that the program makes of a row whose function ends in _EACH.
std::vector<NcclOp> Unfolded(const NcclOp& row, const PlannedCommunicator& communicator) {
  std::vector<NcclOp> ops;
  for (GroupRank member(0); member < GroupRank(communicator.size()); member += GroupRank(1)) {
    const auto add = [&](Kind kind, GpuAddress input, GpuAddress output) {
      ops.push_back({kind, row.type, row.reduce_op, member, row.count, input, output});
    };
    const GpuAddress input = PartOf(row.input, row, member);
    const GpuAddress output = PartOf(row.output, row, member);
    const bool is_own = member == communicator.own_rank;
    if (row.kind == Kind::kBroadcast) {
      add(row.kind, is_own ? row.input : output, output);
    } else if (row.kind == Kind::kReduce) {
      add(row.kind, input, is_own ? row.output : input);
    } else {
      add(Kind::kSend, input, input);
      add(Kind::kRecv, output, output);
    }
  }
  return ops;
}

// One row for a group that has a part for each member, if there is one that gives exactly `ops`.
std::optional<NcclOp> Folded(std::span<const NcclOp> ops, const PlannedCommunicator& communicator) {
  if (communicator.size() < 2 || std::ssize(ops) < communicator.size()) return std::nullopt;
  NcclOp row = ops.front();
  const NcclOp& own = ops[communicator.own_rank.value()];
  if (row.kind == Kind::kBroadcast) {
    row.input = own.input;
  } else {
    row.output = row.kind == Kind::kReduce ? own.output : ops[1].output;
  }
  const auto fields = [](const NcclOp& op) {
    return std::tie(op.kind, op.type, op.reduce_op, op.root_or_peer, op.count, op.input, op.output);
  };
  if (!std::ranges::equal(ops, Unfolded(row, communicator), {}, fields, fields))
    return std::nullopt;
  return row;
}

std::string PeerInC(const NcclOp& op, const PlannedCommunicator& communicator, bool is_message) {
  const int size = communicator.size();
  if (!is_message || size <= 2) return std::to_string(op.root_or_peer.value());
  const int ahead = (op.root_or_peer.value() - communicator.own_rank.value() + size) % size;
  return fmt::format("OWN_RANK_PLUS({})", ahead > size / 2 ? ahead - size : ahead);
}

std::string CallRow(const NcclOp& op, bool is_folded, const std::string& peer, GroupRank own_rank,
                    CallPlace place) {
  const auto offset = [&](GpuAddress address, Kind whole, Kind in_parts, GpuAddress other) {
    const bool is_part = op.kind == (is_folded ? in_parts : whole);
    if (is_part && address == PartOf(other, op, own_rank)) return std::string("OWN_PART");
    return std::to_string(static_cast<uintptr_t>(address));
  };
  std::string function = InCapitals(Name(op.kind));
  if (is_folded) function += op.kind == Kind::kSend ? "_RECV_EACH" : "_EACH";
  return fmt::format("  CALL({}, {}, {}, {}, {}, {}, {}, {}, {}, {}),\n", function,
                     place.communicator, place.stream, op.count.value(), TypeInC(op.type),
                     ReduceOpInC(op.reduce_op), peer, place.block,
                     offset(op.input, Kind::kAllGather, Kind::kBroadcast, op.output),
                     offset(op.output, Kind::kReduceScatter, Kind::kReduce, op.input));
}

}  // namespace

std::string CallRows(std::span<const NcclOp> ops, const PlannedCommunicator& communicator,
                     CallPlace place, bool are_messages) {
  if (const std::optional<NcclOp> row = Folded(ops, communicator)) {
    return CallRow(*row, /*is_folded=*/true, "0", communicator.own_rank, place);
  }
  std::string rows;
  for (const NcclOp& op : ops) {
    rows += CallRow(op, /*is_folded=*/false, PeerInC(op, communicator, are_messages),
                    communicator.own_rank, place);
  }
  return ops.size() > 1 ? "  GROUP_START,\n" + rows + "  GROUP_END,\n" : rows;
}

}  // namespace commreplay
