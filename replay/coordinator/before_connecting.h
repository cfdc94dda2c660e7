#ifndef COMMREPLAY_REPLAY_COORDINATOR_BEFORE_CONNECTING_H_
#define COMMREPLAY_REPLAY_COORDINATOR_BEFORE_CONNECTING_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// What works after MPI_Init even if the ranks cannot reach each other.

namespace commreplay {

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

// Absent unless the library is Open MPI, and has kept that transport.
std::optional<TcpTransport> ReadTcpTransport();

// The launcher's name service. `text` has no line feed or zero byte. Returns whether it was taken.
bool PublishOutOfBand(const std::string& name, std::string_view text);
// Nothing until all of it has been published.
std::optional<std::string> LookUpOutOfBand(const std::string& name);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_COORDINATOR_BEFORE_CONNECTING_H_
