#ifndef COMMREPLAY_REPLAY_BACKENDS_REGISTRY_REGISTRY_H_
#define COMMREPLAY_REPLAY_BACKENDS_REGISTRY_REGISTRY_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "replay/backends/backend_type.h"

namespace commreplay {

// In the order of BackendChoice, which is also the order of preference.
std::span<const BackendType* const> BackendTypes();

// `choice` is not kAuto.
const BackendType& TypeOf(BackendChoice choice);

// Null if no back end has that name.
const BackendType* FindBackendType(std::string_view name);

// For the name in a result. A name that this build does not know counts as a GPU library.
const BackendTraits& TraitsOf(std::string_view name);

// "NCCL 2.28.9", or "Open MPI v4.1.4".
std::string DescribeLibrary(std::string_view name, std::string_view version);

// Whether a variable of any back end has to be the same on all ranks.
Sharing SharingOf(const std::string& variable);

// Each is true if it holds on any rank, so that all choose alike.
struct JobNeeds {
  bool uses_devices = false;
  bool uses_hosts = false;
  // The first back end for GPUs whose hardware is there, if any.
  const BackendType* for_gpus = nullptr;
};

// What runs the calls of each fabric; may be one and the same.
struct BackendAssignment {
  const BackendType* device = nullptr;
  const BackendType* host = nullptr;

  const BackendType& Of(Fabric fabric) const { return fabric == Fabric::kDevice ? *device : *host; }
  // Empty if `type` is not used.
  std::vector<Fabric> FabricsOf(const BackendType& type) const;
};

BackendAssignment AssignBackends(BackendChoice choice, const JobNeeds& job);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_REGISTRY_REGISTRY_H_
