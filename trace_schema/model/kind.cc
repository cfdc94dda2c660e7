#include "trace_schema/model/kind.h"

#include <array>

namespace commreplay {
namespace {

using enum Extent;

// In the order of Kind.
constexpr std::array<KindInfo, kKindCount> kKinds = {{
    {"all_reduce", kShare, kShare, Partner::kNone, true, true, 2},
    {"all_gather", kShare, kAllShares, Partner::kNone, false, true, 1},
    {"reduce_scatter", kAllShares, kShare, Partner::kNone, true, true, 1},
    {"all_to_all", kAllShares, kAllShares, Partner::kNone, false, true, 1},
    {"broadcast", kShare, kShare, Partner::kRoot, false, false, 0},
    {"reduce", kShare, kShare, Partner::kRoot, true, false, 0},
    {"gather", kShare, kAllSharesOnRoot, Partner::kRoot, false, false, 1},
    {"scatter", kAllSharesOnRoot, kShare, Partner::kRoot, false, false, 1},
    {"send", kShare, kNothing, Partner::kPeer, false, false, 0},
    {"recv", kNothing, kShare, Partner::kPeer, false, false, 0},
    {"barrier", kNothing, kNothing, Partner::kNone, false, true, 0},
}};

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
