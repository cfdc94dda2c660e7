#ifndef COMMREPLAY_TRACE_SCHEMA_MODEL_KIND_H_
#define COMMREPLAY_TRACE_SCHEMA_MODEL_KIND_H_

#include <cstdint>
#include <optional>
#include <string_view>

namespace commreplay {

// A new kind goes before kBarrier. The compiler then names each table and switch that must learn
// it.
enum class Kind : uint8_t {
  kAllReduce,
  kAllGather,
  kReduceScatter,
  kAllToAll,
  kBroadcast,
  kReduce,
  kGather,
  kScatter,
  kSend,
  kRecv,
  kBarrier,
};
inline constexpr int kKindCount = static_cast<int>(Kind::kBarrier) + 1;

// How much one side of an operation holds, where a share is one member's part.
enum class Extent : uint8_t {
  kNothing,
  kShare,
  kAllShares,
  kAllSharesOnRoot,  // Nothing on the other members.
};

constexpr bool HoldsAllShares(Extent extent) {
  return extent == Extent::kAllShares || extent == Extent::kAllSharesOnRoot;
}

// Who sends to whom.
enum class Direction : uint8_t { kAmongAll, kFromRoot, kToRoot, kWithPeer };

// Everything that differs between the kinds of operation.
struct KindInfo {
  std::string_view name;
  Extent input;
  Extent output;
  Direction direction;
  bool reduces;
  // Libraries send each share straight to its receiver, and not along a ring or a tree.
  bool direct;
  // Bus bandwidth over algorithm bandwidth is this times (n - 1) / n, or 1 where this is 0.
  int bus_trips;

  constexpr bool rooted() const {
    return direction == Direction::kFromRoot || direction == Direction::kToRoot;
  }
  // Whether Op::root_or_peer means anything.
  constexpr bool has_partner() const { return direction != Direction::kAmongAll; }
  // No member can finish before every member has arrived.
  constexpr bool synchronises() const { return direction == Direction::kAmongAll; }
  // One side holds one share, and the other holds all.
  constexpr bool gathers() const { return input == Extent::kShare && HoldsAllShares(output); }
  constexpr bool scatters() const { return HoldsAllShares(input) && output == Extent::kShare; }
};

const KindInfo& Info(Kind kind);
inline std::string_view Name(Kind kind) { return Info(kind).name; }
std::optional<Kind> KindNamed(std::string_view name);
inline bool IsPointToPoint(Kind kind) { return Info(kind).direction == Direction::kWithPeer; }

// For a static_assert on a table of pairs: whether each kind is some entry's second member.
template <typename Table>
consteval bool HasEveryKind(const Table& table) {
  uint32_t seen = 0;
  for (const auto& [key, kind] : table) seen |= 1u << static_cast<int>(kind);
  return seen == (1u << kKindCount) - 1;
}

// Bus bandwidth over algorithm bandwidth, as nccl-tests defines it.
double BusFactor(Kind kind, int group_size);

enum class ReduceOp : uint8_t { kSum, kProduct, kMax, kMin, kAverage };

// "sum", "product", "max", "min", "avg".
std::string_view Name(ReduceOp op);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_MODEL_KIND_H_
