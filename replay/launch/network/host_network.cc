#include "replay/launch/network/host_network.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <fstream>
#include <set>
#include <span>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "fmt/format.h"
#include "replay/coordinator/mca_parameters.h"
#include "replay/os/host_resources.h"

namespace commreplay {
namespace {

std::string AddressText(int family, const void* bytes) {
  std::array<char, INET6_ADDRSTRLEN> text = {};
  inet_ntop(family, bytes, text.data(), text.size());
  return text.data();
}

// `address` with all bits after the prefix cleared. Empty if it is no address.
std::string Masked(const std::string& address, int prefix_length) {
  const int family = address.find(':') != std::string::npos ? AF_INET6 : AF_INET;
  std::array<uint8_t, sizeof(in6_addr)> bytes = {};
  if (inet_pton(family, address.c_str(), bytes.data()) != 1) return "";
  for (uint8_t& byte : bytes) {
    byte &= 0xff00 >> std::clamp(prefix_length, 0, 8);
    prefix_length -= 8;
  }
  return AddressText(family, bytes.data());
}

std::span<const std::byte> BytesOf(const sockaddr* address, int family) {
  if (family == AF_INET) {
    return std::as_bytes(std::span(&reinterpret_cast<const sockaddr_in*>(address)->sin_addr, 1));
  }
  return std::as_bytes(std::span(&reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr, 1));
}

std::set<std::string> ConnectedAddresses() {
  constexpr unsigned kEstablished = 1;
  std::set<std::string> addresses;
  std::ifstream table("/proc/net/tcp");
  for (std::string line; std::getline(table, line);) {
    uint32_t own = 0;
    uint32_t peer = 0;
    unsigned state = 0;
    if (std::sscanf(line.c_str(), "%*d: %x:%*x %x:%*x %x", &own, &peer, &state) == 3 &&
        state == kEstablished && own != peer) {
      addresses.insert(AddressText(AF_INET, &own));
    }
  }
  return addresses;
}

}  // namespace

std::string InterfaceAddress::Subnet() const {
  return fmt::format("{}/{}", Masked(address, prefix_length), prefix_length);
}

std::string InterfaceAddress::Text() const {
  return fmt::format("{} {}/{}", interface, address, prefix_length);
}

bool InterfaceAddress::IsAmong(std::string_view list) const {
  const std::vector<std::string> entries = absl::StrSplit(std::string(list), ',');
  return std::ranges::any_of(entries, [&](const std::string& entry) {
    const size_t slash = entry.find('/');
    int length = 0;
    if (slash == std::string::npos || !absl::SimpleAtoi(entry.substr(slash + 1), &length)) {
      return entry == interface;
    }
    return Masked(entry.substr(0, slash), length) == Masked(address, length);
  });
}

std::optional<TcpTransport> ReadTcpTransport() {
  McaParameters parameters = ReadMcaParameters();
  // Other messaging layers, such as UCX, do not go through the transport even if it is loaded.
  if (!parameters.contains("btl_tcp_if_include") || !parameters.contains("pml_ob1_priority")) {
    return std::nullopt;
  }
  return TcpTransport{
      .include = parameters["btl_tcp_if_include"].value,
      .exclude = parameters["btl_tcp_if_exclude"].value,
      .exclude_is_set = !parameters["btl_tcp_if_exclude"].is_default,
      .disabled_family = std::atoi(parameters["btl_tcp_disable_family"].value.c_str())};
}

HostNetwork ReadHostNetwork() {
  HostNetwork network{.host = HostName()};
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return network;
  const std::set<std::string> connected = ConnectedAddresses();
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr || entry->ifa_netmask == nullptr) continue;
    const int family = entry->ifa_addr->sa_family;
    if (family != AF_INET && family != AF_INET6) continue;
    if ((entry->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP) continue;
    InterfaceAddress own{.interface = entry->ifa_name,
                         .address = AddressText(family, BytesOf(entry->ifa_addr, family).data())};
    if (own.IsAmong("fe80::/10")) continue;
    for (const std::byte mask : BytesOf(entry->ifa_netmask, family)) {
      own.prefix_length += std::popcount(std::to_integer<uint8_t>(mask));
    }
    own.connected = connected.contains(own.address);
    network.addresses.push_back(std::move(own));
  }
  freeifaddrs(first);
  return network;
}

}  // namespace commreplay
