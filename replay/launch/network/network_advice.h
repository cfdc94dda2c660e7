#ifndef COMMREPLAY_REPLAY_LAUNCH_NETWORK_NETWORK_ADVICE_H_
#define COMMREPLAY_REPLAY_LAUNCH_NETWORK_NETWORK_ADVICE_H_

#include <span>
#include <string>

#include "replay/launch/network/host_network.h"

namespace commreplay {

// Why Open MPI's TCP traffic may not get from host to host, and which interface to keep it to. The
// text goes after an error: each of its lines starts with a line feed. It is empty for one host,
// without TCP, and where Open MPI has no bad choice to make. Ranks that were not heard from are
// taken to be on other hosts.
std::string AdviseOnNetwork(std::span<const HostNetwork> by_rank);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_NETWORK_NETWORK_ADVICE_H_
