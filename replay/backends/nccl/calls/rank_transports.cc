#include "replay/backends/nccl/calls/rank_transports.h"

#include <algorithm>
#include <set>

#include "absl/strings/match.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay {
namespace {

std::optional<GlobalRank> PeerOf(const LoggedConnection& connection,
                                 const PlannedCommunicator& communicator) {
  const int32_t member = connection.peer.value_or(GroupRank(-1)).value();
  if (member < 0 || member >= communicator.size()) return std::nullopt;
  return communicator.members[member];
}

}  // namespace

void RankTransports::Add(const PlannedCommunicator& communicator,
                         const std::optional<LoggedCommunicator>& logged) {
  for (const GlobalRank peer : communicator.members) {
    if (IsNeighbour(peer) && std::ranges::count(hardware_.visible_gpus, PlaceOf(peer).bus_id) == 0)
      Report({NoteCode::kPeerGpusHidden, peer});
  }
  if (!logged || communicator.size() == 1) return;
  communicators_.push_back(Describe(communicator, *logged));
  // NCCL may add a far adapter, which it uses without GPUDirect, to a near one.
  const bool has_gpudirect = std::ranges::any_of(
      logged->connections, [](const auto& each) { return each.transport.ends_with("/GDRDMA"); });
  for (const LoggedConnection& connection : logged->connections) {
    if (const std::optional<GlobalRank> peer = PeerOf(connection, communicator))
      CheckConnection(*peer, connection, has_gpudirect);
  }
}

CommunicatorTransports RankTransports::Describe(const PlannedCommunicator& communicator,
                                                const LoggedCommunicator& logged) const {
  std::set<std::string> within;
  std::set<std::string> between;
  for (const LoggedConnection& connection : logged.connections) {
    const std::optional<GlobalRank> peer = PeerOf(connection, communicator);
    (peer && SharesHost(*peer) ? within : between).insert(connection.transport);
  }
  if (logged.has_nvls) within.insert("NVLS");
  CommunicatorTransports described{.id = communicator.id,
                                   .group = communicator.name,
                                   .nodes = logged.nodes,
                                   .nvlink_clique = logged.clique_size,
                                   .within_hosts = {within.begin(), within.end()},
                                   .between_hosts = {between.begin(), between.end()}};
  if (communicator.own_rank != GroupRank(0)) return described;
  std::set<int32_t> hosts;
  for (const GlobalRank member : communicator.members) hosts.insert(PlaceOf(member).host);
  described.ranks = communicator.members;
  described.hosts = static_cast<int32_t>(hosts.size());
  return described;
}

void RankTransports::CheckConnection(GlobalRank peer, const LoggedConnection& connection,
                                     bool has_gpudirect) {
  const std::string& transport = connection.transport;
  if (transport.starts_with("P2P/")) return;
  if (IsNeighbour(peer)) {
    if (!nvlinks_) nvlinks_ = hardware_.read_nvlinks();
    if (nvlinks_->Reach(PlaceOf(peer).bus_id)) {
      Report({NoteCode::kNvlinkUnused, peer, transport});
      return;
    }
    // Containers of one machine are hosts to NCCL, and use the network.
    if (SharesHost(peer)) return;
  }
  if (absl::StrContains(transport, "Socket")) {
    // NCCL's own, or a plugin such as FastSocket.
    if (PlaceOf(rank_).has_rdma && PlaceOf(peer).has_rdma)
      Report({NoteCode::kRdmaUnused, peer, transport});
  } else if (connection.receives && !has_gpudirect) {
    // Only receives tell, since before Ampere NCCL sends through host memory by choice.
    Report({NoteCode::kGpuDirectUnused, peer, transport});
  }
}

void RankTransports::Report(TransportFault fault) {
  if (std::ranges::count(faults_, fault.code, &TransportFault::code) == 0)
    faults_.push_back(std::move(fault));
}

}  // namespace commreplay
