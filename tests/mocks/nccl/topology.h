#ifndef COMMREPLAY_TESTS_MOCKS_NCCL_TOPOLOGY_H_
#define COMMREPLAY_TESTS_MOCKS_NCCL_TOPOLOGY_H_

#include <optional>
#include <string>
#include <vector>

#include "tests/mocks/nccl/mesh.h"

namespace commreplay::mocks {

// Where the members of a communicator are, and so how NCCL would connect them. The data itself
// always goes through the Mesh.
class Topology {
 public:
  // All members call it together. Absent if one has gone.
  static std::optional<Topology> Discover(Mesh& mesh, int size, int rank, int gpu,
                                          std::string network);

  // Hosts that NVLink joins count as one.
  int nodes() const;

  // These write NCCL's lines.
  void LogShape() const;
  void LogSend(int peer) const;
  void LogReceive(int peer) const;

 private:
  struct Member {
    std::string host;
    // Empty if NVLink does not leave the host.
    std::string clique;
    std::string gpu;
  };

  void Dump(const char* path) const;
  std::string NodeOf(const Member& member) const;
  // Empty for the network.
  std::string LocalTransport(int peer) const;
  std::string NetworkTransport() const;
  void LogConnection(int from, int to, const std::string& how) const;

  std::vector<Member> members_;
  int rank_ = 0;
  std::string network_;
  bool joins_hosts_ = false;
};

}  // namespace commreplay::mocks

#endif  // COMMREPLAY_TESTS_MOCKS_NCCL_TOPOLOGY_H_
