#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_LOG_LINES_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_LOG_LINES_H_

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>
#include "replay/backends/backend_info.h"
#include "replay/backends/nccl/settings/nccl_release.h"

namespace commreplay {

// One of this rank's connections, on any channel.
struct LoggedConnection {
  // Absent for CollNet, which leads to a switch.
  std::optional<GroupRank> peer;
  // Only the network's connections are logged by the receiver too.
  bool receives = false;
  // As in CommunicatorTransports.
  std::string transport;

  friend auto operator<=>(const LoggedConnection&, const LoggedConnection&) = default;
};

// The lines do not all name their communicator, so one is made at a time.
struct LoggedCommunicator {
  std::optional<int32_t> nodes;
  // Of this rank, if NVLink joins hosts.
  std::optional<int32_t> clique_size;
  std::set<LoggedConnection> connections;
  // It has channels for NVLS, whose connections are not logged.
  bool has_nvls = false;
};

// What NCCL's log says.
struct LogFacts {
  // Communicators may differ, so there can be several. Each is listed once.
  std::vector<std::string> networks;
  std::map<std::string, std::string> settings;
  // In the order of their lines.
  std::vector<AlgorithmChoice> choices;
  // Each is listed once.
  std::vector<std::string> warnings;
  LoggedCommunicator communicator;
  // The last text was part of this one of the warnings, which the next line may continue.
  std::string open_warning;
};

// The text of a line that warns, at any of the levels for that. Empty for any other line.
std::string_view WarningIn(std::string_view line);

// Whether the line is more of the message before it.
bool ContinuesMessage(std::string_view line);

// Adds what one line says, in the format of any release. Most lines say nothing.
void ReadLogLine(std::string_view line, LogFacts& facts);

// NCCL's own words for a failure, then its cause and remedy if it is a known one. `error` is from
// ncclGetErrorString. `warnings` are those of the log and of ncclGetLastError, oldest first; the
// last is often only a consequence.
std::string ExplainFailure(std::string_view error, std::span<const std::string> warnings,
                           const NcclFeatures& nccl);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_LOG_LINES_H_
