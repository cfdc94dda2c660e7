#include "replay/analysis/machines/machines.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/strings/ascii.h"
#include "fmt/ranges.h"
#include "replay/analysis/machines/fitted.h"

namespace commreplay {
namespace {

// A rack of GB200 or GB300 is one NVLink domain.
constexpr Machine kMachines[] = {
    {"a100-sxm", {"A100-SXM4-80GB", "A100-SXM4-40GB"}, 8, 200},
    {"h100-sxm", {"H100 80GB HBM3", "H100-SXM5-80GB"}, 8, 400},
    {"h200", {"H200"}, 8, 400},
    {"b200", {"B200"}, 8, 400},
    {"b300", {"B300 SXM6 AC", "B300"}, 8, 800},
    {"gb200", {"GB200"}, 72, 400},
    {"gb300", {"GB300"}, 72, 800},
    {"l40s", {"L40S"}, 8, 50},
    {"rtx-pro-6000", {"RTX PRO 6000 Blackwell Server Edition"}, 8, 200}};

// The measured kind that moves its data in the most similar way.
Kind MeasuredKindLike(Kind kind) {
  if (IsMeasuredKind(kind)) return kind;
  if (Info(kind).direct) return Kind::kAllToAll;
  return Info(kind).rooted() ? Kind::kAllGather : Kind::kAllReduce;
}

}  // namespace

double TimeCurve::WireUs(double bus_bytes) const {
  if (bus_bytes <= 0) return 0;
  const double at_full_rate = bus_bytes / gigabytes_per_second / 1e3;
  return at_full_rate >= full_rate_us
             ? at_full_rate
             : at_full_rate * std::pow(full_rate_us / at_full_rate, exponent);
}

bool IsMeasuredKind(Kind kind) { return Info(kind).synchronises() && kind != Kind::kBarrier; }

int32_t Machine::MostMeasuredRanks() const {
  int32_t most = 0;
  for (const MeasuredCurve& each : kMeasuredCurves) {
    if (each.machine == name) most = std::max(most, each.ranks);
  }
  return most;
}

TimeCurve Machine::CurveOf(Kind kind, int32_t ranks) const {
  ranks = IsPointToPoint(kind) ? 2 : std::max(ranks, 2);
  // By rising ranks. There are at least two.
  const auto measured =
      std::ranges::equal_range(kMeasuredCurves, name, {}, &MeasuredCurve::machine);
  const auto* below = &*std::ranges::find(measured, MeasuredKindLike(kind), &MeasuredCurve::kind);
  while (below[1].ranks < ranks && below + 2 < measured.end() && below[2].kind == below->kind)
    ++below;
  const MeasuredCurve& above = below[1];
  // A ring has a hop for each rank, and the other algorithms one for each doubling.
  const bool is_ring = Info(kind).gathers() || Info(kind).scatters();
  const double by_doublings =
      std::log2(1.0 * ranks / below->ranks) / std::log2(1.0 * above.ranks / below->ranks);
  const double by_ranks = 1.0 * (ranks - below->ranks) / (above.ranks - below->ranks);
  TimeCurve curve = by_doublings < 0.5 ? below->curve : above.curve;
  curve.latency_us =
      std::lerp(below->curve.latency_us, above.curve.latency_us, is_ring ? by_ranks : by_doublings);
  if (ranks > above.ranks) curve.latency_us = std::max(curve.latency_us, above.curve.latency_us);
  curve.gigabytes_per_second =
      std::lerp(below->curve.gigabytes_per_second, above.curve.gigabytes_per_second,
                std::min(by_doublings, 1.0));
  return curve;
}

const Machine* MachineNamed(std::string_view name) {
  std::string plain = absl::AsciiStrToLower(std::string(name));
  std::ranges::replace(plain, '_', '-');
  const auto* const found = std::ranges::find_if(kMachines, [&](const Machine& machine) {
    return machine.name == plain || std::string(machine.name) + "-sxm" == plain;
  });
  return found == std::end(kMachines) ? nullptr : found;
}

const Machine* MachineWith(std::string_view device) {
  constexpr std::string_view kMaker = "NVIDIA ";
  if (device.starts_with(kMaker)) device.remove_prefix(kMaker.size());
  const auto* const found = std::ranges::find_if(kMachines, [&](const Machine& machine) {
    return std::ranges::count(machine.devices, device) > 0;
  });
  return device.empty() || found == std::end(kMachines) ? nullptr : found;
}

std::string MachineNames() {
  std::vector<std::string_view> names;
  for (const Machine& machine : kMachines) names.push_back(machine.name);
  return fmt::to_string(fmt::join(names, ", "));
}

}  // namespace commreplay
