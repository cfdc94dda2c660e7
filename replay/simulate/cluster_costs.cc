#include "replay/simulate/cluster_costs.h"

#include <algorithm>
#include <map>
#include <utility>

#include "replay/analysis/caveats.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

double Amount(Bytes size) { return static_cast<double>(size.value()); }

class Modelled : public CostModel {
 public:
  Modelled(const CheckedJob& job, Cluster cluster)
      : job_(job), cluster_(std::move(cluster)), layouts_(job.workload.groups.size()) {}

  Cost CostOf(CallRef ref) override {
    const RankTrace& trace = job_.workload.ranks[ref.rank];
    const Call& call = trace.calls()[ref.call];
    const Membership& membership = trace.MembershipOf(call);
    Traffic traffic;
    for (const Op& op : call.ops) Add(op, membership, traffic);
    const std::pair shape(call.ops.front().kind,
                          LayoutOf(membership.group).placement.most_on_a_node);
    if (!curves_.contains(shape)) curves_[shape] = NodeCurveOf(cluster_, shape.first, shape.second);
    const TrafficTimes times(cluster_, curves_[shape], traffic);
    uses_network_ |= traffic.network_hops > 0;
    Cost cost{FromMicros(times.fixed_us)};
    for (int port = 0; port < kPortCount; ++port) {
      if (times.port_us[port] > 0) cost.on_port[port] = FromMicros(times.port_us[port]);
    }
    return cost;
  }

  std::unique_ptr<CostModel> WithNetworkAt(bool best) const override {
    if (!uses_network_ || !cluster_.network_gbit) return nullptr;
    return std::make_unique<Modelled>(job_, cluster_.WithNetworkAt(best));
  }

  bool uses_ports() const override { return true; }

  Notes notes() const override {
    Notes notes;
    AddNote(
        notes, NoteCode::kModelledTransfers,
        fmt::format(
            "Transfer times are modelled from {}, not measured. Computation never slows them{}.",
            cluster_.source, uses_network_ ? ", and nor do the switches between nodes" : ""));
    if (cluster_.machine != nullptr) NoteLimitsOfMachine(*cluster_.machine, notes);
    return notes;
  }

 private:
  struct GroupLayout {
    Placement placement;
    std::map<int32_t, std::vector<GroupRank>> members_on_node;
  };

  const GroupLayout& LayoutOf(int32_t index) {
    if (layouts_[index]) return *layouts_[index];
    const Group& group = job_.workload.groups[index];
    GroupLayout layout;
    std::map<int32_t, int32_t> counts;
    for (int32_t place = 0; place < group.size(); ++place) {
      const int32_t node = NodeOf(group.members[place]);
      layout.members_on_node[node].emplace_back(place);
      ++counts[node];
    }
    layout.placement = PlacementOn(counts);
    return layouts_[index].emplace(std::move(layout));
  }

  void NoteLimitsOfMachine(const Machine& machine, Notes& notes) const {
    if (uses_network_ && cluster_.network_gbit) {
      AddNote(
          notes, NoteCode::kModelBeyondData,
          fmt::format("Each GPU is taken to have a network of {:g} Gbit/s (--network-gbit), and to "
                      "achieve {:.3g} GB/s on it. That share comes from all-reduces on one cluster "
                      "of A100s, and a well-tuned network does better, so read the range.",
                      *cluster_.network_gbit, cluster_.between_nodes.gigabytes_per_second));
    }
    int32_t most = 0;
    for (const auto& [shape, curve] : curves_)
      most = IsPointToPoint(shape.first) ? most : std::max(most, shape.second);
    if (most > machine.MostMeasuredRanks()) {
      AddNote(notes, NoteCode::kModelBeyondData,
              fmt::format("The measurements of {} end at {} ranks, and up to {} are taken to share "
                          "NVLink here, at the same bandwidth.",
                          machine.name, machine.MostMeasuredRanks(), most));
    }
    for (const std::string& device : RecordedSetupOf(job_.workload).devices) {
      if (MachineWith(device) == &machine) continue;
      AddNote(notes, NoteCode::kOtherMachine,
              fmt::format("The job ran on {}, and only its transfers are those of {}. Compute "
                          "keeps its recorded times.",
                          device, machine.name));
    }
  }

  int32_t NodeOf(GlobalRank rank) const { return rank.value() / cluster_.gpus_per_node; }

  void Add(const Op& op, const Membership& membership, Traffic& traffic) {
    const Group& group = job_.workload.groups[membership.group];
    const GroupLayout& layout = LayoutOf(membership.group);
    const GroupRank own = membership.own_rank;
    const KindInfo& info = Info(op.kind);
    if (!info.direct) {
      return traffic.AddRing(
          op.kind, Amount(MessageSize(op, group.size())) * BusFactor(op.kind, group.size()),
          layout.placement);
    }
    const auto exchange = [&](bool within_node, Elements sent, Elements received) {
      traffic.Add(within_node, true, Amount(SizeOf(sent, op.type)));
      traffic.Add(within_node, false, Amount(SizeOf(received, op.type)));
      // The messages travel side by side, so only the slowest one's latency counts.
      traffic.network_hops = std::max<double>(traffic.network_hops, !within_node);
      traffic.node_hops = traffic.network_hops == 0;
    };
    const int32_t node = NodeOf(group.members[own.value()]);
    if (IsPointToPoint(op.kind) || (info.rooted() && op.root_or_peer != own)) {
      if (op.root_or_peer == own) return;
      return exchange(NodeOf(group.members[op.root_or_peer.value()]) == node, op.input, op.output);
    }
    const std::vector<GroupRank>& near = layout.members_on_node.at(node);
    const auto near_count = static_cast<int32_t>(near.size());
    if (!info.rooted() && !op.splits) {
      return traffic.AddEvenAllToAll(Amount(op.input_bytes()) / group.size(), near_count - 1,
                                     group.size() - near_count);
    }
    // The other nodes have what this one leaves, which saves a visit to every member.
    const bool sends = info.direction != Direction::kToRoot;
    const bool receives = info.direction != Direction::kFromRoot;
    Elements far_sent = sends ? op.input : Elements(0);
    Elements far_received = receives ? op.output : Elements(0);
    for (const GroupRank peer : near) {
      const Elements sent = sends ? op.InputShare(peer, group.size()) : Elements(0);
      const Elements received = receives ? op.OutputShare(peer, group.size()) : Elements(0);
      far_sent = far_sent - sent;
      far_received = far_received - received;
      if (peer != own) exchange(true, sent, received);
    }
    if (near_count < group.size()) exchange(false, far_sent, far_received);
  }

  const CheckedJob& job_;
  const Cluster cluster_;
  // By group, for those that have been asked for.
  std::vector<std::optional<GroupLayout>> layouts_;
  // By the kinds, and the members on a node, that have been asked for.
  std::map<std::pair<Kind, int32_t>, TimeCurve> curves_;
  bool uses_network_ = false;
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
