#ifndef COMMREPLAY_TESTS_MOCKS_CUDA_INVENTORY_H_
#define COMMREPLAY_TESTS_MOCKS_CUDA_INVENTORY_H_

// The driver and the GPUs that the mocks pose as.

#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <sstream>
#include <string>
#include <vector>

#include "tests/mocks/rules.h"

namespace commreplay::mocks {

inline const char* GpuName() {
  const char* const name = std::getenv(kGpuNameVariable);
  return name != nullptr ? name : "mock of a GPU";
}

// The driver's CUDA release.
inline int DriverVersion() { return Setting(kDriverVersionVariable, 13000); }

inline int Capability() { return Setting(kCapabilityVariable, 90); }

inline int64_t GpuMemory() { return Setting(kGpuMemoryVariable, int64_t{16} << 30); }

// As in the topology of mock_cluster.py. The PCI domain is one that hosts do not have, because
// NCCL prefers what sysfs says of a device.
inline std::string BusId(int gpu) { return fmt::format("0FFF:{:02X}:00.0", 4 * gpu + 1); }

inline std::vector<int> HostGpus() {
  std::vector<int> gpus(Setting(kGpuCountVariable, 64));
  std::iota(gpus.begin(), gpus.end(), 0);
  return gpus;
}

// The host's index of each GPU that the process sees. The list ends at its first bad entry.
inline std::vector<int> VisibleGpus() {
  const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
  if (list == nullptr) return HostGpus();
  const int count = HostGpus().size();
  std::vector<int> gpus;
  std::istringstream in(list);
  for (int gpu = 0; in >> gpu && gpu >= 0 && gpu < count; in.ignore()) gpus.push_back(gpu);
  return gpus;
}

}  // namespace commreplay::mocks

#endif  // COMMREPLAY_TESTS_MOCKS_CUDA_INVENTORY_H_
