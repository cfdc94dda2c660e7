#ifndef COMMREPLAY_REPLAY_BACKENDS_BACKEND_INFO_H_
#define COMMREPLAY_REPLAY_BACKENDS_BACKEND_INFO_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "trace_schema/model/note.h"
#include "trace_schema/model/units.h"

namespace commreplay {

// How the library said that it carries out a collective.
struct AlgorithmChoice {
  // In NCCL_ALGO's and NCCL_PROTO's spelling: "Ring", "LL128".
  std::string algorithm;
  std::string protocol;
  std::optional<int32_t> channels;

  friend auto operator<=>(const AlgorithmChoice&, const AlgorithmChoice&) = default;
};

// How the library said that a communicator's data travels.
struct CommunicatorTransports {
  // As in PlannedCommunicator.
  int32_t id = 0;
  std::string group;
  // Of the members, only the first gives these two.
  std::vector<GlobalRank> ranks;
  int32_t hosts = 0;
  // NCCL's own count, in which hosts that NVLink joins are one node.
  std::optional<int32_t> nodes;
  // The members in the largest set of hosts that NVLink joins. Absent if it joins none.
  std::optional<int32_t> nvlink_clique;
  // In the log's words, and sorted: "P2P/CUMEM", "SHM", "NET/IB/GDRDMA".
  std::vector<std::string> within_hosts;
  std::vector<std::string> between_hosts;
};

// A rank reaches a peer in a slower way than the hardware allows.
struct TransportFault {
  NoteCode code{};
  GlobalRank peer;
  // Empty for a peer whose GPU is hidden.
  std::string transport;
};

// What really ran on one rank.
struct BackendInfo {
  // As in BackendTraits.
  std::string name;
  // The library that was loaded: its real path, and the version that it reports.
  std::string library_path;
  std::string library_version;
  // The GPU's name and the driver's version. Empty on MPI.
  std::string device;
  std::string driver_version;
  // The library is a mock, so no timing says anything about a GPU.
  bool is_double = false;
  // What timing an empty call reads.
  std::optional<Nanos> timing_floor;
  // What timed the calls: "cupti", "events" or "host". Empty if nothing did.
  std::string call_timer;
  std::string bus_id;
  // The cores that the rank was bound to, as "0-15,64-79". Empty if it was left as started.
  std::string bound_cores;

  // The rest is what the library itself reported, and empty where it did not.
  // The network between hosts: "IB", "Socket", or a plugin's name.
  std::string network;
  // The variables that it read, with the values that it took.
  std::map<std::string, std::string> settings_read;
  // By index into RankPlan::calls. One member of a call is enough. The operations of a coalesced
  // call may go different ways.
  std::map<int32_t, std::vector<AlgorithmChoice>> choices;
  // With this rank's own connections.
  std::vector<CommunicatorTransports> communicators;
  // The first of each code.
  std::vector<TransportFault> transport_faults;
  // All that the library and its plugins gave as they started.
  std::vector<std::string> warnings;
  // As `choices`, under each of GpuOptions::rule_sets. Results do not store it.
  std::vector<std::map<int32_t, std::vector<AlgorithmChoice>>> choices_by_rule_set;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_BACKEND_INFO_H_
