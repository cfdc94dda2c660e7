#ifndef COMMREPLAY_REPLAY_ANALYSIS_MACHINES_MACHINES_H_
#define COMMREPLAY_REPLAY_ANALYSIS_MACHINES_MACHINES_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "trace_schema/model/kind.h"

// NCCL's times on common machines, fitted to public measurements.

namespace commreplay {

// A call takes its latency, and then its time on the wire. A short one does not reach the full
// bandwidth, since NCCL gives it fewer channels and a protocol with more overhead.
struct TimeCurve {
  double latency_us = 0;
  double gigabytes_per_second = 0;
  // Bytes that need at least this long have the full bandwidth.
  double full_rate_us = 0;
  // Fewer have the part of it that is their part of that time, to this power.
  double exponent = 0;

  double WireUs(double bus_bytes) const;
};

struct MeasuredCurve {
  std::string_view machine;
  Kind kind = Kind::kAllReduce;
  int32_t ranks = 0;
  TimeCurve curve;
};

struct Machine {
  std::string_view name;
  // The GPU's names, as the driver gives them after "NVIDIA ".
  std::array<std::string_view, 2> devices;
  // Those that reach each other without the network.
  int32_t gpus_per_node = 8;
  // The usual line rate for each GPU.
  double network_gbit = 0;

  int32_t MostMeasuredRanks() const;
  // Within a node. Other kinds and numbers of ranks follow from those that were measured.
  TimeCurve CurveOf(Kind kind, int32_t ranks) const;
};

// What the user knows of the machine that a run was on.
struct StatedMachine {
  // Null to tell it by the GPU's name.
  const Machine* machine = nullptr;
  std::optional<double> network_gbit;
};

// Whether machines have curves of this kind itself.
bool IsMeasuredKind(Kind kind);

// Null for an unknown one.
const Machine* MachineNamed(std::string_view name);
const Machine* MachineWith(std::string_view device);
// With commas between them.
std::string MachineNames();

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_MACHINES_MACHINES_H_
