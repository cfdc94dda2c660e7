#include "tests/mocks/nccl/topology.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <set>
#include <sstream>

#include "tests/mocks/cuda/inventory.h"
#include "tests/mocks/nccl/log.h"
#include "tests/mocks/nccl/operation.h"
#include "tests/mocks/nccl/settings.h"
#include "tests/mocks/rules.h"

namespace commreplay::mocks {
namespace {

constexpr int kFirstLoggedNodes = 22003;
constexpr int kFirstNamedShm = 21304;
constexpr int kFirstCuMem = 21901;

std::string OwnHost() {
  if (const char* id = std::getenv("NCCL_HOSTID")) return id;
  std::array<char, 256> name = {};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

bool IsTurnedOn(const char* variable) { return ReadVariable(variable).value_or("0") != "0"; }

// Of a variable that gives the greatest distance for something.
bool AllowsNoDistance(const char* variable) {
  const std::string level = ReadVariable(variable).value_or("");
  return level == "LOC" || level == "0";
}

bool MayUseP2p() { return !IsTurnedOn("NCCL_P2P_DISABLE") && !AllowsNoDistance("NCCL_P2P_LEVEL"); }

}  // namespace

std::optional<Topology> Topology::Discover(Mesh& mesh, int size, int rank, int gpu,
                                           std::string network) {
  const char* clique = std::getenv(kCliqueVariable);
  const Frame hello{Frame::Type::kHello, fmt::format("size {}, release {}", size, Release()),
                    fmt::format("{}\n{}\n{}\n", OwnHost(), clique != nullptr ? clique : "", gpu)};
  for (int peer = 0; peer < size; ++peer) mesh.Post(peer, hello);
  Topology topology;
  topology.rank_ = rank;
  topology.network_ = std::move(network);
  for (int peer = 0; peer < size; ++peer) {
    const std::optional<Frame> answer = mesh.Take(peer, "ncclCommInitRank");
    if (!answer) return std::nullopt;
    if (answer->label != hello.label) {
      Violation("mismatch: members join with {} and with {}", hello.label, answer->label);
    }
    if (peer != rank && answer->context == hello.context) {
      Violation("ranks {} and {} of a communicator share a GPU", rank, peer);
    }
    Member& member = topology.members_.emplace_back();
    std::istringstream lines(answer->context);
    for (std::string* field : {&member.host, &member.clique, &member.gpu})
      std::getline(lines, *field);
  }
  const std::vector<Member>& members = topology.members_;
  topology.joins_hosts_ = std::ranges::count(members, members[0].host, &Member::host) < size &&
                          std::ranges::count(members, "", &Member::clique) == 0 &&
                          Setting("NCCL_MNNVL_ENABLE", 1) != 0 && MayUseP2p();
  if (const char* path = std::getenv("NCCL_TOPO_DUMP_FILE"); path != nullptr && rank == 0)
    topology.Dump(path);
  return topology;
}

// The GPUs of the own host, and one NIC.
void Topology::Dump(const char* path) const {
  const std::string& host = members_[rank_].host;
  const size_t hash = std::hash<std::string>()(host);
  std::ofstream file(path);
  file << fmt::format("<system version=\"1\">\n  <cpu host_hash=\"{:#x}\" numaid=\"0\">\n", hash);
  for (size_t rank = 0; rank < members_.size(); ++rank) {
    if (members_[rank].host != host) continue;
    file << fmt::format(
        "    <pci busid=\"{}\">\n      <gpu dev=\"{}\" sm=\"{}\" rank=\"{}\"/>\n    </pci>\n",
        BusId(std::stoi(members_[rank].gpu)), members_[rank].gpu, Capability(), rank);
  }
  file << fmt::format("    <nic>\n      <net name=\"eth0\" guid=\"{:#x}\"/>\n    </nic>\n", ~hash)
       << "  </cpu>\n</system>\n";
}

std::string Topology::NodeOf(const Member& member) const {
  return joins_hosts_ ? member.clique : member.host;
}

int Topology::nodes() const {
  std::set<std::string> names;
  for (const Member& member : members_) names.insert(NodeOf(member));
  return static_cast<int>(names.size());
}

void Topology::LogShape() const {
  if (Release() < kFirstLoggedNodes) return;
  const auto is_local = [&](const Member& each) { return NodeOf(each) == NodeOf(members_[rank_]); };
  const auto local_ranks = std::ranges::count_if(members_, is_local);
  const auto local_rank = std::count_if(members_.begin(), members_.begin() + rank_, is_local);
  if (joins_hosts_) {
    LogInfo("INIT",
            fmt::format("MNNVL 1 cliqueId 1 cliqueSize {} cliqueRank {}", local_ranks, local_rank));
  }
  LogInfo("INIT", fmt::format("comm {} rank {} nRanks {} nNodes {} localRanks {} localRank {} "
                              "MNNVL {:d}",
                              fmt::ptr(this), rank_, members_.size(), nodes(), local_ranks,
                              local_rank, joins_hosts_));
}

std::string Topology::LocalTransport(int peer) const {
  if (NodeOf(members_[peer]) != NodeOf(members_[rank_])) return "";
  if (joins_hosts_) return "P2P/MNNVL";
  if (MayUseP2p()) return Release() >= kFirstCuMem ? "P2P/CUMEM" : "P2P/IPC";
  if (IsTurnedOn("NCCL_SHM_DISABLE")) return "";
  return Release() >= kFirstNamedShm ? "SHM/direct/direct" : "direct shared memory";
}

std::string Topology::NetworkTransport() const {
  const bool is_direct = network_ != "Socket" && !AllowsNoDistance("NCCL_NET_GDR_LEVEL");
  return fmt::format("NET/{}/0{}", network_, is_direct ? "/GDRDMA" : "");
}

void Topology::LogConnection(int from, int to, const std::string& how) const {
  LogInfo("INIT", fmt::format("Channel 00/0 : {}[{}] -> {}[{}] {}", from, members_[from].gpu, to,
                              members_[to].gpu, how));
}

void Topology::LogSend(int peer) const {
  const std::string local = LocalTransport(peer);
  LogConnection(rank_, peer, local.empty() ? "[send] via " + NetworkTransport() : "via " + local);
}

void Topology::LogReceive(int peer) const {
  if (LocalTransport(peer).empty())
    LogConnection(peer, rank_, "[receive] via " + NetworkTransport());
}

}  // namespace commreplay::mocks
