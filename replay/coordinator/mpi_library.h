#ifndef COMMREPLAY_REPLAY_COORDINATOR_MPI_LIBRARY_H_
#define COMMREPLAY_REPLAY_COORDINATOR_MPI_LIBRARY_H_

#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace commreplay {

// These two describe the library that is loaded, and need no MPI_Init.

// Its real path. Empty if it is linked statically.
std::filesystem::path MpiLibraryPath();
// "Open MPI v4.1.4".
std::string MpiLibraryVersion();

absl::Status MpiFailure(int code, std::string_view doing);

// The status of an MPI function that returned `code`.
inline absl::Status MpiStatus(int code, std::string_view doing) {
  return code == 0 ? absl::OkStatus() : MpiFailure(code, doing);
}

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_COORDINATOR_MPI_LIBRARY_H_
