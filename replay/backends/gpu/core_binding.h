#ifndef COMMREPLAY_REPLAY_BACKENDS_GPU_CORE_BINDING_H_
#define COMMREPLAY_REPLAY_BACKENDS_GPU_CORE_BINDING_H_

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "replay/os/host_resources.h"

namespace commreplay {

// The cores of the socket or NUMA node that the PCI device hangs on, if the system says.
std::optional<CoreSet> CoresNear(std::string_view bus_id, const std::filesystem::path& root = "/");

// "0-15,64-79".
std::string FormatCores(const CoreSet& cores);

struct CoreBinding {
  // Empty if the thread was left as it was.
  std::string cores;
  // None of the cores that it may use is near the device.
  bool far = false;
};

// Keeps this thread, and those that it starts, to the near ones among its cores. It never widens
// what a launcher or scheduler gave.
CoreBinding BindNear(std::string_view bus_id, const std::filesystem::path& root = "/");

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_GPU_CORE_BINDING_H_
