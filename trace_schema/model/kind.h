#ifndef COMMREPLAY_TRACE_SCHEMA_MODEL_KIND_H_
#define COMMREPLAY_TRACE_SCHEMA_MODEL_KIND_H_

#include <cstdint>
#include <optional>
#include <string_view>

namespace commreplay {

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

// What Op::root_or_peer means.
enum class Partner : uint8_t { kNone, kRoot, kPeer };

// Everything that differs between the kinds of operation.
struct KindInfo {
  std::string_view name;
  Extent input;
  Extent output;
  Partner partner;
  bool reduces;
  // No member can finish before every member has arrived.
  bool synchronises;
  // Bus bandwidth over algorithm bandwidth is this times (n - 1) / n, or 1 where this is 0.
  int bus_trips;
};

const KindInfo& Info(Kind kind);
inline std::string_view Name(Kind kind) { return Info(kind).name; }
std::optional<Kind> KindNamed(std::string_view name);
inline bool IsPointToPoint(Kind kind) { return Info(kind).partner == Partner::kPeer; }

// Bus bandwidth over algorithm bandwidth, as nccl-tests defines it.
double BusFactor(Kind kind, int group_size);

enum class ReduceOp : uint8_t { kSum, kProduct, kMax, kMin, kAverage };

// "sum", "product", "max", "min", "avg".
std::string_view Name(ReduceOp op);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_MODEL_KIND_H_
