#ifndef COMMREPLAY_REPLAY_ANALYSIS_MACHINES_CLUSTER_H_
#define COMMREPLAY_REPLAY_ANALYSIS_MACHINES_CLUSTER_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "replay/analysis/machines/machines.h"

// The time that a call takes on a cluster, if nothing else runs.

namespace commreplay {

// Ranks fill the nodes in order.
struct Cluster {
  // What one GPU achieves with large calls, in each direction, and the latency of a hop.
  struct Link {
    double latency_us = 0;
    double gigabytes_per_second = 0;
  };

  std::string source;
  int64_t nodes = 1;
  int32_t gpus_per_node = 1;
  Link within_node;
  Link between_nodes;
  // Takes the place of `within_node`. May be null.
  const Machine* machine = nullptr;
  // The line rate, if `between_nodes` was estimated from one.
  std::optional<double> network_gbit;

  void EstimateNetwork(double gbit);
  // With such a network at its best or at its worst.
  Cluster WithNetworkAt(bool best) const;
};

// As many nodes as any job needs, with the machine's usual network.
Cluster ClusterOf(const Machine& machine);

// Each rank sends and receives through two links: one within its node, and one to other nodes.
enum class Port : uint8_t { kNodeOut, kNodeIn, kNetworkOut, kNetworkIn };
inline constexpr int kPortCount = static_cast<int>(Port::kNetworkIn) + 1;

// How a group lies on the nodes.
struct Placement {
  int32_t ranks = 1;
  int32_t nodes = 1;
  int32_t fewest_on_a_node = 1;
  int32_t most_on_a_node = 1;
};

// From the number of members on each node that has some.
template <typename Node>
Placement PlacementOn(const std::map<Node, int32_t>& members_on_node) {
  Placement placement{.ranks = 0, .nodes = 0, .fewest_on_a_node = INT32_MAX};
  for (const auto& [node, members] : members_on_node) {
    placement = {placement.ranks + members, placement.nodes + 1,
                 std::min(placement.fewest_on_a_node, members),
                 std::max(placement.most_on_a_node, members)};
  }
  return placement;
}

// One rank's bytes through each port, and the hops of the longest path.
struct Traffic {
  std::array<double, kPortCount> bytes{};
  double node_hops = 0;
  double network_hops = 0;

  void Add(bool within_node, bool outgoing, double amount);
  // For a kind that is not direct.
  void AddRing(Kind kind, double bus_bytes, const Placement& placement);
  void AddEvenAllToAll(double share, int near_peers, int far_peers);
};

// In microseconds. `node` is the curve of the link within a node; see NodeCurveOf.
struct TrafficTimes {
  TrafficTimes(const Cluster& cluster, const TimeCurve& node, const Traffic& traffic);

  double AloneUs() const;

  double fixed_us = 0;
  std::array<double, kPortCount> port_us{};
};

TimeCurve NodeCurveOf(const Cluster& cluster, Kind kind, int32_t ranks_on_node);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_MACHINES_CLUSTER_H_
