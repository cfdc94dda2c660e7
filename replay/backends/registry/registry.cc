#include "replay/backends/registry/registry.h"

#include <algorithm>

#include "fmt/format.h"
#include "replay/backends/mpi/mpi_backend.h"
#include "replay/backends/nccl/nccl_backend.h"

namespace commreplay {
namespace {

// Null for kAuto, and past the last choice.
const BackendType* Registered(BackendChoice choice) {
  switch (choice) {
    case BackendChoice::kAuto:
      break;
    case BackendChoice::kNccl:
      return &NcclBackendType(GpuVendor::kNvidia);
    case BackendChoice::kRccl:
      return &NcclBackendType(GpuVendor::kAmd);
    case BackendChoice::kMpi:
      return &MpiBackendType();
  }
  return nullptr;
}

}  // namespace

std::span<const BackendType* const> BackendTypes() {
  static const auto* const types = [] {
    auto* all = new std::vector<const BackendType*>();
    while (const BackendType* type = Registered(static_cast<BackendChoice>(all->size() + 1)))
      all->push_back(type);
    return all;
  }();
  return *types;
}

const BackendType& TypeOf(BackendChoice choice) { return *Registered(choice); }

const BackendType* FindBackendType(std::string_view name) {
  for (const BackendType* type : BackendTypes()) {
    if (type->traits().name == name) return type;
  }
  return nullptr;
}

const BackendTraits& TraitsOf(std::string_view name) {
  static constexpr BackendTraits kUnknown = {.title = "an unknown library",
                                             .fabric = Fabric::kDevice};
  const BackendType* type = FindBackendType(name);
  return type == nullptr ? kUnknown : type->traits();
}

std::string DescribeLibrary(std::string_view name, std::string_view version) {
  const BackendTraits& traits = TraitsOf(name);
  if (traits.version_has_title) return std::string(version);
  return fmt::format("{} {}", traits.name.empty() ? name : traits.title, version);
}

Sharing SharingOf(const std::string& variable) {
  for (const BackendType* type : BackendTypes()) {
    if (const std::optional<Sharing> sharing = type->SharingOf(variable)) return *sharing;
  }
  return Sharing::kMayDiffer;
}

std::vector<Fabric> BackendAssignment::FabricsOf(const BackendType& type) const {
  std::vector<Fabric> fabrics;
  if (device == &type) fabrics.push_back(Fabric::kDevice);
  if (host == &type) fabrics.push_back(Fabric::kHost);
  return fabrics;
}

BackendAssignment AssignBackends(BackendChoice choice, const JobNeeds& job) {
  const BackendType* const for_cpus = &TypeOf(BackendChoice::kMpi);
  const BackendType* chosen = Registered(choice);
  if (chosen == nullptr) chosen = job.uses_devices && job.for_gpus ? job.for_gpus : for_cpus;
  // A job with both kinds of group keeps its CPU groups off the GPUs.
  const bool splits = chosen->traits().on_gpus() && job.uses_devices && job.uses_hosts;
  return {.device = chosen, .host = splits ? for_cpus : chosen};
}

}  // namespace commreplay
