#include "trace_schema/model/kind.h"

#include <array>

namespace commreplay {
namespace {

using enum Extent;
using enum Direction;

// In the order of Kind.
constexpr auto kKinds = std::to_array<KindInfo>({
    // name, input, output, direction, reduces, direct, bus_trips
    {"all_reduce", kShare, kShare, kAmongAll, true, false, 2},
    {"all_gather", kShare, kAllShares, kAmongAll, false, false, 1},
    {"reduce_scatter", kAllShares, kShare, kAmongAll, true, false, 1},
    {"all_to_all", kAllShares, kAllShares, kAmongAll, false, true, 1},
    {"broadcast", kShare, kShare, kFromRoot, false, false, 0},
    {"reduce", kShare, kShare, kToRoot, true, false, 0},
    {"gather", kShare, kAllSharesOnRoot, kToRoot, false, true, 1},
    {"scatter", kAllSharesOnRoot, kShare, kFromRoot, false, true, 1},
    {"send", kShare, kNothing, kWithPeer, false, true, 0},
    {"recv", kNothing, kShare, kWithPeer, false, true, 0},
    {"barrier", kNothing, kNothing, kAmongAll, false, false, 0},
});
static_assert(kKinds.size() == kKindCount, "describe the new kind here");

}  // namespace

const KindInfo& Info(Kind kind) { return kKinds[static_cast<size_t>(kind)]; }

std::optional<Kind> KindNamed(std::string_view name) {
  for (size_t i = 0; i < kKinds.size(); ++i) {
    if (kKinds[i].name == name) return static_cast<Kind>(i);
  }
  return std::nullopt;
}

double BusFactor(Kind kind, int group_size) {
  const int trips = Info(kind).bus_trips;
  return trips == 0 ? 1.0 : trips * (group_size - 1.0) / group_size;
}

std::string_view Name(ReduceOp op) {
  constexpr std::array<std::string_view, 5> kNames = {"sum", "product", "max", "min", "avg"};
  return kNames[static_cast<size_t>(op)];
}

}  // namespace commreplay
