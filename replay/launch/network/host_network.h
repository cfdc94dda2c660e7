#ifndef COMMREPLAY_REPLAY_LAUNCH_NETWORK_HOST_NETWORK_H_
#define COMMREPLAY_REPLAY_LAUNCH_NETWORK_HOST_NETWORK_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace commreplay {

// One address of an interface that is up.
struct InterfaceAddress {
  std::string interface;
  std::string address;
  int32_t prefix_length = 0;
  // Some TCP connection to another host, such as the launcher's, is open on it.
  bool connected = false;

  bool is_ipv6() const { return address.find(':') != std::string::npos; }
  // "10.0.0.0/24".
  std::string Subnet() const;
  // "eth0 10.0.0.7/24".
  std::string Text() const;
  // `list` has interfaces and subnets with commas between, as btl_tcp_if_include does.
  bool IsAmong(std::string_view list) const;
};

// Which interfaces Open MPI's TCP transport may use: its btl_tcp_ parameters, wherever they were
// set.
struct TcpTransport {
  std::string include;
  std::string exclude;
  // Otherwise `exclude` is the default.
  bool exclude_is_set = false;
  // 4, 6 or 0.
  int32_t disabled_family = 0;
};

// A host's ways to the others, as one rank sees them.
struct HostNetwork {
  // Empty for a rank that has not been heard from.
  std::string host;
  // Without loopback and IPv6's link-local addresses.
  std::vector<InterfaceAddress> addresses;
  // Absent before MPI has started, and if it has no use for TCP.
  std::optional<TcpTransport> tcp;
};

// It sends nothing, and leaves `tcp` absent.
HostNetwork ReadHostNetwork();

// Needs MPI_Init. Absent unless the library is Open MPI, and has kept that transport.
std::optional<TcpTransport> ReadTcpTransport();

// Why Open MPI's TCP traffic may not get from host to host, and which interface to keep it to. The
// text goes after an error: each of its lines starts with a line feed. It is empty for one host,
// without TCP, and where Open MPI has no bad choice to make. Ranks that were not heard from are
// taken to be on other hosts.
std::string AdviseOnNetwork(std::span<const HostNetwork> by_rank);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_NETWORK_HOST_NETWORK_H_
