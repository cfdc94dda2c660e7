#ifndef COMMREPLAY_REPLAY_LAUNCH_NETWORK_HOST_NETWORK_H_
#define COMMREPLAY_REPLAY_LAUNCH_NETWORK_HOST_NETWORK_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "replay/coordinator/before_connecting.h"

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

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_NETWORK_HOST_NETWORK_H_
