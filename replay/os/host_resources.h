#ifndef COMMREPLAY_REPLAY_OS_HOST_RESOURCES_H_
#define COMMREPLAY_REPLAY_OS_HOST_RESOURCES_H_

#include <bitset>
#include <filesystem>
#include <optional>
#include <string>

#include "trace_schema/model/units.h"

namespace commreplay {

std::string HostName();

// This program's own file, with links resolved. Its prefix is two folders up.
std::filesystem::path ProgramPath();

// The system's, or else the working folder.
std::filesystem::path TemporaryFolder();

// `root` is where /proc and /sys are found.

// What can be allocated without swapping or meeting a control group's limit, if the system says.
std::optional<Bytes> FreeHostMemory(const std::filesystem::path& root = "/");

using CoreSet = std::bitset<8192>;

// The cores that this process may run on.
CoreSet AllowedCores();

// How many of `cores` can be busy at once under the control group's quota.
int UsableCores(const CoreSet& cores, const std::filesystem::path& root = "/");

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_OS_HOST_RESOURCES_H_
