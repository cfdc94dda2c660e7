#ifndef COMMREPLAY_REPLAY_BACKENDS_BACKEND_INFO_H_
#define COMMREPLAY_REPLAY_BACKENDS_BACKEND_INFO_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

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
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_BACKEND_INFO_H_
