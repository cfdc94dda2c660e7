#ifndef COMMREPLAY_REPLAY_LAUNCH_WIRE_FIELDS_H_
#define COMMREPLAY_REPLAY_LAUNCH_WIRE_FIELDS_H_

#include "replay/backends/settings/setting.h"
#include "replay/launch/network/host_network.h"
#include "trace_schema/io/wire.h"

// What both runs and surveys carry. As heavy as wire.h.

namespace commreplay {

CR_WIRE_FIELDS(Setting, name, requested, effective, source, confirmed)
CR_WIRE_FIELDS(InterfaceAddress, interface, address, prefix_length, connected)
CR_WIRE_FIELDS(TcpTransport, include, exclude, exclude_is_set, disabled_family)
CR_WIRE_FIELDS(HostNetwork, host, addresses, tcp)

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_WIRE_FIELDS_H_
