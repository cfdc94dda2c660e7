#include "replay/analysis/machines/cluster.h"

#include <algorithm>
#include <bit>

#include "replay/analysis/machines/fitted.h"
#include "trace_schema/model/limits.h"

namespace commreplay {
namespace {

TimeCurve CurveOfLink(const Cluster::Link& link) {
  return {kLaunchUs, link.gigabytes_per_second, kFullRateUs, kRampExponent};
}

}  // namespace

void Cluster::EstimateNetwork(double gbit) {
  network_gbit = gbit;
  between_nodes = {kNetworkHopUs, kNetworkEfficiency * gbit / 8};
}

Cluster Cluster::WithNetworkAt(bool best) const {
  // NCCL's own figure for a hop of its lightest protocol.
  constexpr double kShortestHopUs = 5;
  // The model's median error on numbers of ranks that it was not fitted to.
  constexpr double kHeldOutError = 1.1;
  Cluster changed = *this;
  changed.between_nodes = best ? Link{kShortestHopUs, *network_gbit / 8}
                               : Link{between_nodes.latency_us * kHeldOutError,
                                      between_nodes.gigabytes_per_second / kHeldOutError};
  return changed;
}

Cluster ClusterOf(const Machine& machine) {
  Cluster cluster{.source = std::string(machine.name),
                  .nodes = kMaxRanks,
                  .gpus_per_node = machine.gpus_per_node,
                  .machine = &machine};
  cluster.EstimateNetwork(machine.network_gbit);
  return cluster;
}

void Traffic::Add(bool within_node, bool outgoing, double amount) {
  const Port port = within_node ? (outgoing ? Port::kNodeOut : Port::kNodeIn)
                                : (outgoing ? Port::kNetworkOut : Port::kNetworkIn);
  bytes[static_cast<int>(port)] += amount;
}

// NCCL runs one ring for each GPU of a node, so their network links divide the bytes. It uses
// trees between nodes where latency matters, except for all-gather and reduce-scatter. Rings load
// both directions alike, so one stands for both.
void Traffic::AddRing(Kind kind, double bus_bytes, const Placement& placement) {
  if (placement.most_on_a_node > 1) Add(true, true, bus_bytes);
  if (placement.nodes > 1) Add(false, true, bus_bytes / placement.fewest_on_a_node);
  const bool ring_only = Info(kind).gathers() || Info(kind).scatters();
  const int trips = kind == Kind::kAllReduce || kind == Kind::kBarrier ? 2 : 1;
  node_hops =
      trips * (ring_only ? placement.ranks - placement.nodes : placement.most_on_a_node - 1);
  network_hops = trips * (ring_only ? placement.nodes - 1
                                    : std::bit_width(static_cast<uint32_t>(placement.nodes - 1)));
}

void Traffic::AddEvenAllToAll(double share, int near_peers, int far_peers) {
  for (const bool outgoing : {true, false}) {
    Add(true, outgoing, share * near_peers);
    Add(false, outgoing, share * far_peers);
  }
  network_hops = far_peers > 0;
  node_hops = far_peers == 0 && near_peers > 0;
}

TimeCurve NodeCurveOf(const Cluster& cluster, Kind kind, int32_t ranks_on_node) {
  return cluster.machine ? cluster.machine->CurveOf(kind, ranks_on_node)
                         : CurveOfLink(cluster.within_node);
}

TrafficTimes::TrafficTimes(const Cluster& cluster, const TimeCurve& node, const Traffic& traffic) {
  if (traffic.node_hops + traffic.network_hops == 0) return;
  // A machine's own curve has the hops within its node already.
  fixed_us = node.latency_us + traffic.network_hops * cluster.between_nodes.latency_us +
             (cluster.machine ? 0 : traffic.node_hops * cluster.within_node.latency_us);
  const TimeCurve network = CurveOfLink(cluster.between_nodes);
  for (int port = 0; port < kPortCount; ++port) {
    port_us[port] =
        (port < static_cast<int>(Port::kNetworkOut) ? node : network).WireUs(traffic.bytes[port]);
  }
}

double TrafficTimes::AloneUs() const { return fixed_us + std::ranges::max(port_us); }

}  // namespace commreplay
