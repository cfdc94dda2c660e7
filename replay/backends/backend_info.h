#ifndef COMMREPLAY_REPLAY_BACKENDS_BACKEND_INFO_H_
#define COMMREPLAY_REPLAY_BACKENDS_BACKEND_INFO_H_

#include <optional>
#include <string>

#include "trace_schema/model/units.h"

namespace commreplay {

// What really ran on one rank.
struct BackendInfo {
  // "nccl" or "mpi".
  std::string name;
  // The library that was loaded: its real path, and the version that it reports.
  std::string library_path;
  std::string library_version;
  // The GPU's name and the driver's version. Empty on MPI.
  std::string device;
  std::string driver_version;
  // The library is a test double, so no timing says anything about a GPU.
  bool is_double = false;
  // What timing an empty call reads.
  std::optional<Nanos> timing_floor;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_BACKEND_INFO_H_
