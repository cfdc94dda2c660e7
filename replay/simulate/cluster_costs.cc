#include "replay/simulate/cluster_costs.h"

#include <algorithm>
#include <bit>
#include <map>

#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

// Bytes through each port, and the hops of the longest path.
struct Traffic {
  std::array<double, kPortCount> bytes{};
  double node_hops = 0;
  double network_hops = 0;

  void Add(bool within_node, bool outgoing, double amount) {
    const Port port = within_node ? (outgoing ? Port::kNodeOut : Port::kNodeIn)
                                  : (outgoing ? Port::kNetworkOut : Port::kNetworkIn);
    bytes[static_cast<int>(port)] += amount;
  }
};

// How a group lies on the nodes.
struct Placement {
  int32_t nodes = 1;
  int32_t fewest_on_a_node = 1;
  int32_t most_on_a_node = 1;
  std::map<int32_t, int32_t> members_on_node;
};

double Amount(Bytes size) { return static_cast<double>(size.value()); }

class Modelled : public CostModel {
 public:
  Modelled(const CheckedJob& job, const Cluster& cluster) : job_(job), cluster_(cluster) {
    for (const Group& group : job.workload.groups) {
      std::map<int32_t, int32_t> on_node;
      for (const GlobalRank member : group.members) ++on_node[NodeOf(member)];
      const auto [fewest, most] =
          std::ranges::minmax_element(on_node, {}, [](const auto& node) { return node.second; });
      placements_.push_back(
          {static_cast<int32_t>(on_node.size()), fewest->second, most->second, on_node});
    }
  }

  Cost CostOf(CallRef ref) override {
    const RankTrace& trace = job_.workload.ranks[ref.rank];
    const Call& call = trace.calls()[ref.call];
    const Membership& membership = trace.MembershipOf(call);
    Traffic traffic;
    for (const Op& op : call.ops) Add(op, membership, traffic);
    Cost cost{FromMicros(traffic.node_hops * cluster_.within_node.latency_us +
                         traffic.network_hops * cluster_.between_nodes.latency_us)};
    for (int port = 0; port < kPortCount; ++port) {
      if (traffic.bytes[port] == 0) continue;
      const Cluster::Link& link = port < static_cast<int>(Port::kNetworkOut)
                                      ? cluster_.within_node
                                      : cluster_.between_nodes;
      cost.on_port[port] = FromMicros(traffic.bytes[port] / (link.gigabytes_per_second * 1e3));
    }
    return cost;
  }

  bool uses_ports() const override { return true; }

  Notes notes() const override {
    Notes notes;
    AddNote(
        notes, NoteCode::kModelledTransfers,
        fmt::format("Transfer times are modelled from {}, not measured: links run at their full "
                    "bandwidth, and the switches between nodes never limit them.",
                    cluster_.source));
    return notes;
  }

 private:
  int32_t NodeOf(GlobalRank rank) const { return rank.value() / cluster_.gpus_per_node; }

  void Add(const Op& op, const Membership& membership, Traffic& traffic) const {
    const Group& group = job_.workload.groups[membership.group];
    const GroupRank own = membership.own_rank;
    const auto exchange = [&](GroupRank peer, Elements sent, Elements received) {
      if (peer == own) return;
      const bool within_node =
          NodeOf(group.members[peer.value()]) == NodeOf(group.members[own.value()]);
      traffic.Add(within_node, true, Amount(SizeOf(sent, op.type)));
      traffic.Add(within_node, false, Amount(SizeOf(received, op.type)));
      // The messages travel side by side, so only the slowest one's latency counts.
      traffic.network_hops = std::max<double>(traffic.network_hops, !within_node);
      traffic.node_hops = traffic.network_hops == 0;
    };
    const KindInfo& info = Info(op.kind);
    if (!info.direct) return AddRing(op, group.size(), placements_[membership.group], traffic);
    if (IsPointToPoint(op.kind) || (info.rooted() && op.root_or_peer != own)) {
      return exchange(op.root_or_peer, op.input, op.output);
    }
    if (!info.rooted() && !op.splits) {
      const int32_t near =
          placements_[membership.group].members_on_node.at(NodeOf(group.members[own.value()]));
      return AddEvenAllToAll(op, near - 1, group.size() - near, traffic);
    }
    for (GroupRank peer(0); peer < GroupRank(group.size()); peer += GroupRank(1)) {
      exchange(
          peer,
          info.direction == Direction::kToRoot ? Elements(0) : op.InputShare(peer, group.size()),
          info.direction == Direction::kFromRoot ? Elements(0)
                                                 : op.OutputShare(peer, group.size()));
    }
  }

  static void AddEvenAllToAll(const Op& op, int near_peers, int far_peers, Traffic& traffic) {
    const double share = Amount(op.input_bytes()) / (near_peers + far_peers + 1);
    for (const bool outgoing : {true, false}) {
      traffic.Add(true, outgoing, share * near_peers);
      traffic.Add(false, outgoing, share * far_peers);
    }
    traffic.network_hops = far_peers > 0;
    traffic.node_hops = far_peers == 0 && near_peers > 0;
  }

  // NCCL runs one ring for each GPU of a node, so their network links divide the bytes. It uses
  // trees between nodes where latency matters, except for all-gather and reduce-scatter. Rings load
  // both directions alike, so one stands for both.
  static void AddRing(const Op& op, int size, const Placement& placement, Traffic& traffic) {
    const double bytes = Amount(MessageSize(op, size)) * BusFactor(op.kind, size);
    if (placement.most_on_a_node > 1) traffic.Add(true, true, bytes);
    if (placement.nodes > 1) traffic.Add(false, true, bytes / placement.fewest_on_a_node);
    const bool ring_only = Info(op.kind).gathers() || Info(op.kind).scatters();
    const int trips = op.kind == Kind::kAllReduce || op.kind == Kind::kBarrier ? 2 : 1;
    traffic.node_hops = trips * (ring_only ? size - placement.nodes : placement.most_on_a_node - 1);
    traffic.network_hops =
        trips * (ring_only ? placement.nodes - 1
                           : std::bit_width(static_cast<uint32_t>(placement.nodes - 1)));
  }

  const CheckedJob& job_;
  const Cluster& cluster_;
  std::vector<Placement> placements_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<CostModel>> ClusterCosts(const CheckedJob& job,
                                                        const Cluster& cluster) {
  if (job.workload.world_size > cluster.nodes * cluster.gpus_per_node) {
    return InputError(
        "{} describes {} GPUs, but the job has {} ranks; add nodes, or use --world-size",
        cluster.source, cluster.nodes * cluster.gpus_per_node, job.workload.world_size);
  }
  return std::make_unique<Modelled>(job, cluster);
}

}  // namespace commreplay
