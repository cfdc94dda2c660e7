#include "replay/analysis/machines/expected.h"

#include <algorithm>
#include <bit>
#include <map>
#include <tuple>

#include "replay/analysis/machines/cluster.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

// In a real job, computation beside a call can cost it a third of its bandwidth.
constexpr double kFarBelow = 0.6;
// The latency of smaller calls differs twofold between sound hosts.
constexpr double kLeastTimeOverLatency = 4;
// Those are far below at this part, unless they had to wait for SMs, as in a job.
constexpr double kFarBelowAtAnySize = 0.1;
constexpr size_t kMostBandwidthRows = 200;

// The most ranks on a node, filled in order, that agrees with the hosts that are known.
std::optional<int32_t> RanksOnANode(const KnownHosts& hosts, int32_t gpus_per_node) {
  for (int32_t count = gpus_per_node; count > 0; count /= 2) {
    const auto disagree = [&](const auto& one, const auto& next) {
      return (one.first / count == next.first / count) != (one.second == next.second);
    };
    if (std::ranges::adjacent_find(hosts, disagree) == hosts.end()) return count;
  }
  return std::nullopt;
}

// What is expected of the calls of one run, and which of them are far below it.
class Expector {
 public:
  Expector(Cluster cluster, KnownHosts hosts)
      : cluster_(std::move(cluster)),
        hosts_(std::move(hosts)),
        ranks_on_a_node_(RanksOnANode(hosts_, cluster_.gpus_per_node)) {}

  // It has no ranks if nothing shows it.
  Placement PlacementOf(std::span<const GlobalRank> members) {
    const bool is_known = std::ranges::all_of(
        members, [&](GlobalRank member) { return hosts_.contains(member.value()); });
    if (!is_known && !ranks_on_a_node_) return {.ranks = 0};
    assumed_placement_ |= !is_known;
    std::map<std::pair<std::string_view, int32_t>, int32_t> on_node;
    for (const GlobalRank member : members) {
      ++(is_known ? on_node[{hosts_[member.value()], 0}]
                  : on_node[{"", member.value() / *ranks_on_a_node_}]);
    }
    return PlacementOn(on_node);
  }

  // Absent for calls of which the measurements say nothing.
  std::optional<Expectation> Of(Kind kind, const Placement& placement, Bytes bus_size,
                                double bus_gbps) {
    const int32_t measured = cluster_.machine->MostMeasuredRanks();
    // Whether NVLink joins the hosts of a rack is not known.
    const bool may_be_rack = placement.nodes > 1 && cluster_.gpus_per_node > measured;
    if (!IsMeasuredKind(kind) || placement.ranks < 2 || placement.most_on_a_node > measured ||
        may_be_rack || bus_size == Bytes(0)) {
      return std::nullopt;
    }
    const auto bytes = static_cast<double>(bus_size.value());
    Traffic traffic;
    if (Info(kind).direct) {
      traffic.AddEvenAllToAll(bytes / (placement.ranks - 1), placement.fewest_on_a_node - 1,
                              placement.ranks - placement.fewest_on_a_node);
    } else {
      traffic.AddRing(kind, bytes, placement);
    }
    const TrafficTimes times(cluster_, NodeCurveOf(cluster_, kind, placement.most_on_a_node),
                             traffic);
    machine_ = machine_.value_or(KnownMachine{cluster_.source});
    if (placement.nodes > 1) machine_->network_gbit = cluster_.network_gbit;
    const double expected_gbps = bytes / times.AloneUs() / 1e3;
    return Expectation{expected_gbps,
                       bus_gbps < kFarBelow * expected_gbps &&
                           times.AloneUs() >= kLeastTimeOverLatency * times.fixed_us};
  }

  // Absent until something has been expected.
  const std::optional<KnownMachine>& machine() const { return machine_; }

  // Of all that are far below, the warning names the largest.
  void Consider(Kind kind, const Placement& placement, Bytes size, double bus_gbps,
                const Expectation& expected) {
    if (!expected.far_below || size <= largest_) return;
    largest_ = size;
    example_ = fmt::format(
        "{} of {} on {} reaches {:.3g} GB/s, where {:.3g} is expected. {}", Name(kind),
        FormatBytes(size), Counted(placement.ranks, "rank"), bus_gbps, expected.bus_gbps,
        placement.nodes > 1 ? "Unless the network is slower than that, commreplay doctor on these "
                              "hosts shows how they are connected, and which is slow."
                            : "commreplay doctor on this host shows how its GPUs are connected.");
  }

  void Warn(std::string_view whose, Notes& notes) const {
    const std::string assumption =
        assumed_placement_
            ? fmt::format("Ranks whose hosts are not named are taken to fill nodes of {} in order.",
                          *ranks_on_a_node_)
            : "";
    if (example_.empty()) {
      if (machine_ && assumed_placement_)
        AddNote(notes, NoteCode::kPlacementAssumed, "For the expected bandwidth: " + assumption);
      return;
    }
    AddNote(notes, NoteCode::kFarBelowExpected,
            fmt::format("The {} bus bandwidth is far below what is usual on {}: {}{}{}", whose,
                        machine_->Describe(), example_, assumed_placement_ ? " " : "", assumption));
  }

 private:
  const Cluster cluster_;
  KnownHosts hosts_;
  std::optional<int32_t> ranks_on_a_node_;
  bool assumed_placement_ = false;
  std::optional<KnownMachine> machine_;
  Bytes largest_;
  std::string example_;
};

// For the rows of a sweep or of nccl-tests. `bus_size_of` takes a row.
template <typename Row, typename BusSizeOf>
void ExpectOfRows(Expector& expector, const Placement& placement, std::vector<Row>& rows,
                  BusSizeOf bus_size_of) {
  for (Row& row : rows) {
    if (!row.bandwidth) continue;
    const Kind kind = row.row.series.call.kind;
    row.expected = expector.Of(kind, placement, bus_size_of(row), row.bandwidth->bus);
    if (!row.expected) continue;
    row.expected->far_below |= row.bandwidth->bus < kFarBelowAtAnySize * row.expected->bus_gbps;
    expector.Consider(kind, placement, row.row.size, row.bandwidth->bus, *row.expected);
  }
}

std::optional<Cluster> ClusterWith(std::string_view device, const StatedMachine& stated) {
  const Machine* const machine = stated.machine != nullptr ? stated.machine : MachineWith(device);
  if (machine == nullptr) return std::nullopt;
  Cluster cluster = ClusterOf(*machine);
  if (stated.network_gbit) cluster.EstimateNetwork(*stated.network_gbit);
  return cluster;
}

}  // namespace

std::optional<BandwidthCheck> CheckBandwidth(const MeasuredRun& run, Notes& notes) {
  const std::optional<Cluster> cluster = ClusterWith(run.device, run.stated);
  if (!cluster) return std::nullopt;
  Expector expector(*cluster, HostsByRank(run.hosts));
  std::map<int32_t, Placement> placements;
  // By dimension, kind, ranks, nodes and power of two.
  std::map<std::tuple<int32_t, Kind, int32_t, int32_t, int>, std::vector<BandwidthRow>> bands;
  for (size_t index = 0; index < run.calls.size(); ++index) {
    const Match& match = run.matching.matches[index];
    const int32_t group_index = run.matching.GroupIndexOf(match);
    const Group& group = run.workload.groups[group_index];
    const int32_t dimension = run.dimensions.of_group[group_index];
    if (!run.calls[index] || group.fabric != Fabric::kDevice || dimension == kNoIndex) continue;
    const CallClass call = ClassOf(run.workload, run.matching, match);
    const std::optional<Bandwidth> bandwidth = BandwidthOf(call, run.calls[index]->transfer_us);
    if (!bandwidth) continue;
    if (!placements.contains(group_index))
      placements[group_index] = expector.PlacementOf(group.members);
    const Placement& placement = placements[group_index];
    std::optional<Expectation> expected =
        expector.Of(call.kind, placement, call.bus_size, bandwidth->bus);
    if (!expected) continue;
    const bool lower_bound = run.calls[index]->upper_bound;
    expected->far_below &= !lower_bound;
    bands[{dimension, call.kind, placement.ranks, placement.nodes,
           std::bit_width(static_cast<uint64_t>(call.size.value()))}]
        .push_back({"", call.kind, placement.ranks, placement.nodes, call.size, 1, bandwidth->bus,
                    lower_bound, *expected});
  }
  if (bands.empty()) return std::nullopt;
  BandwidthCheck check{*expector.machine()};
  for (auto& [key, calls] : bands) {
    const auto middle = calls.begin() + std::ssize(calls) / 2;
    std::ranges::nth_element(calls, middle, {}, [](const BandwidthRow& call) {
      return call.bus_gbps / call.expected.bus_gbps;
    });
    BandwidthRow& row = check.rows.emplace_back(*middle);
    row.dimension = run.dimensions.all[std::get<0>(key)].name;
    row.count = std::ssize(calls);
    expector.Consider(row.kind, {row.ranks, row.nodes}, row.size, row.bus_gbps, row.expected);
  }
  std::ranges::stable_sort(check.rows, std::greater(), [](const BandwidthRow& row) {
    return std::pair(row.expected.far_below, row.TimeUs());
  });
  check.rows.resize(std::min(check.rows.size(), kMostBandwidthRows));
  expector.Warn(run.is_recording ? "recorded" : "replayed", notes);
  return check;
}

void AddExpectations(SweepResult& sweep) {
  const std::optional<Cluster> cluster =
      ClusterWith(CommonDeviceOf(EnvironmentsOf(sweep.ranks)), {});
  // Uneven shares take another path through the library.
  if (!cluster || !sweep.settings.weights.empty()) return;
  Expector expector(*cluster, HostsByRank(HostsOf(EnvironmentsOf(sweep.ranks))));
  const Placement placement = expector.PlacementOf(sweep.groups.front().members);
  ExpectOfRows(expector, placement, sweep.rows, [](const RowResult& row) { return row.bus_size; });
  sweep.machine = expector.machine();
  expector.Warn("measured", sweep.notes);
}

void AddExpectations(NcclTestsRun& run, const StatedMachine& stated, Notes& notes) {
  const std::optional<Cluster> cluster = ClusterWith(run.device, stated);
  if (!cluster || !run.ranks) return;
  Expector expector(*cluster, run.listed_hosts);
  ExpectOfRows(expector, expector.PlacementOf(FirstRanks(*run.ranks)), run.rows,
               [&](const NcclTestsRow& row) { return run.BusSizeOf(row); });
  run.machine = expector.machine();
  expector.Warn("measured", notes);
}

}  // namespace commreplay
