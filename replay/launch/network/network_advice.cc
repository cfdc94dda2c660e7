#include "replay/launch/network/host_network.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <vector>

#include "fmt/ranges.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr size_t kMostHostLines = 8;

using Addresses = std::vector<InterfaceAddress>;

struct Host {
  const HostNetwork* network = nullptr;
  std::vector<GlobalRank> ranks;
  // Those that Open MPI uses.
  Addresses used;
};

Addresses UsedAddresses(const HostNetwork& network) {
  if (!network.tcp) return {};
  const TcpTransport& tcp = *network.tcp;
  // A subnet in either list stands for the whole of each interface that is on it.
  const auto listed = [&](const InterfaceAddress& own, const std::string& list) {
    return std::ranges::any_of(network.addresses, [&](const InterfaceAddress& other) {
      return other.interface == own.interface && other.IsAmong(list);
    });
  };
  Addresses used = network.addresses;
  std::erase_if(used, [&](const InterfaceAddress& own) {
    return tcp.disabled_family == (own.is_ipv6() ? 6 : 4) ||
           (tcp.include.empty() ? listed(own, tcp.exclude) : !listed(own, tcp.include));
  });
  return used;
}

std::vector<Host> GroupByHost(std::span<const HostNetwork> by_rank) {
  std::vector<Host> hosts;
  std::map<std::string, size_t> index_of;
  for (int32_t rank = 0; rank < std::ssize(by_rank); ++rank) {
    const HostNetwork& network = by_rank[rank];
    if (network.host.empty()) continue;
    const auto [entry, is_new] = index_of.try_emplace(network.host, hosts.size());
    if (is_new) hosts.push_back({.network = &network, .used = UsedAddresses(network)});
    hosts[entry->second].ranks.emplace_back(rank);
  }
  return hosts;
}

// A value for btl_tcp_if_include that gives every host an IPv4 address of its own.
struct Choice {
  std::string value;
  bool is_subnet = false;
  int64_t connected_hosts = 0;
  bool has_ipv6 = false;
  // Open MPI uses it already, and nothing else.
  bool in_force = true;
};

std::optional<Choice> TryChoice(const std::vector<Host>& hosts, const std::string& value) {
  Choice choice{.value = value, .is_subnet = value.find('/') != std::string::npos};
  std::set<std::string> taken;
  for (const Host& host : hosts) {
    const Addresses& all = host.network->addresses;
    const auto own = std::ranges::find_if(
        all, [&](const InterfaceAddress& one) { return !one.is_ipv6() && one.IsAmong(value); });
    if (own == all.end() || !taken.insert(own->address).second) return std::nullopt;
    choice.connected_hosts += own->connected ? 1 : 0;
    choice.has_ipv6 |= std::ranges::any_of(all, [&](const InterfaceAddress& one) {
      return one.is_ipv6() && one.interface == own->interface;
    });
    choice.in_force &= host.used.size() == 1 && host.used.front().address == own->address;
  }
  return choice;
}

// Addresses alone cannot tell a dead network from a live one, but open connections can. Hosts on
// routed networks share no subnet, and then an interface's name serves.
std::optional<Choice> BestChoice(const std::vector<Host>& hosts) {
  std::optional<Choice> best;
  const auto merit = [](const Choice& choice) {
    return std::tuple(choice.connected_hosts, choice.is_subnet);
  };
  for (const InterfaceAddress& own : hosts.front().network->addresses) {
    for (const std::string& value : {own.Subnet(), own.interface}) {
      const std::optional<Choice> choice = TryChoice(hosts, value);
      if (choice && (!best || merit(*choice) > merit(*best))) best = choice;
    }
  }
  return best;
}

std::string Cause(const std::vector<Host>& hosts) {
  std::set<std::string> seen;
  std::map<std::string, std::set<const Host*>> hosts_on;
  bool ipv4 = false;
  bool ipv6 = false;
  for (const Host& host : hosts) {
    if (host.used.empty()) return host.network->host + " has no interface that it may use";
    for (const InterfaceAddress& own : host.used) {
      if (!seen.insert(own.address).second) {
        return fmt::format("it uses {}, whose address {} is the same on several hosts",
                           own.interface, own.address);
      }
      hosts_on[own.Subnet()].insert(&host);
      (own.is_ipv6() ? ipv6 : ipv4) = true;
    }
  }
  if (ipv4 && ipv6) return "it uses both IPv4 and IPv6, and needs both to reach every host";
  if (seen.size() == hosts.size()) return "the one interface that it uses may not reach every host";
  for (const auto& [subnet, members] : hosts_on) {
    if (members.size() < hosts.size()) {
      return fmt::format("it uses {}, which not all hosts are on", subnet);
    }
  }
  return "it uses several networks, and needs each of them to reach every host";
}

std::string HostLine(const Host& host) {
  std::vector<std::string> texts;
  for (const InterfaceAddress& own : host.network->addresses) {
    const bool used = std::ranges::count(host.used, own.address, &InterfaceAddress::address) > 0;
    texts.push_back(own.Text() + (used ? "" : " (not used)"));
  }
  if (texts.empty()) texts.emplace_back("loopback only");
  return fmt::format("{} on {}: {}", FormatRanks(host.ranks), host.network->host,
                     fmt::join(texts, ", "));
}

std::string Remedy(const std::vector<Host>& hosts, const std::optional<Choice>& choice,
                   bool heard_all) {
  if (!choice) {
    return "The hosts have no IPv4 subnet or interface in common. List those that connect them in "
           "--env OMPI_MCA_btl_tcp_if_include=SUBNET,SUBNET";
  }
  const bool excludes = std::ranges::any_of(hosts, [](const Host& host) {
    return host.network->tcp && host.network->tcp->exclude_is_set;
  });
  return fmt::format("Keep it to {}, which {}{}: {}add --env OMPI_MCA_btl_tcp_if_include={}{}",
                     choice->value, heard_all ? "all hosts have" : "the hosts above have",
                     choice->connected_hosts == std::ssize(hosts) ? " and are connected on" : "",
                     excludes ? "unset btl_tcp_if_exclude, and " : "", choice->value,
                     choice->has_ipv6 ? " --env OMPI_MCA_btl_tcp_disable_family=6" : "");
}

}  // namespace

std::string AdviseOnNetwork(std::span<const HostNetwork> by_rank) {
  const std::vector<Host> hosts = GroupByHost(by_rank);
  const bool heard_all = std::ranges::count(by_rank, "", &HostNetwork::host) == 0;
  const auto uses_tcp = [](const Host& host) { return host.network->tcp.has_value(); };
  if (std::ranges::none_of(hosts, uses_tcp) || (hosts.size() == 1 && heard_all)) return "";
  const std::optional<Choice> choice = BestChoice(hosts);
  if (choice && choice->in_force) return "";

  std::string text =
      "\nOpen MPI's TCP traffic may be getting lost between hosts: " + Printable(Cause(hosts));
  for (size_t index = 0; index < std::min(hosts.size(), kMostHostLines); ++index) {
    text += "\n  " + Printable(HostLine(hosts[index]));
  }
  if (hosts.size() > kMostHostLines) {
    text += "\n  and " + Counted(std::ssize(hosts) - int64_t{kMostHostLines}, "more host");
  }
  return text + "\n" + Printable(Remedy(hosts, choice, heard_all));
}

}  // namespace commreplay
