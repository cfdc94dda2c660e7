// A network plugin of NCCL with a NIC for each GPU, and no I/O. Version 8 of the interface is the
// newest that NCCL 2.22 knows, and NCCL installs no header for it.

#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <sstream>
#include <string>
#include <vector>

#include "tests/mocks/cluster/hardware.h"
#include "tests/mocks/cuda/inventory.h"
#include "tools/tuner_plugin/nccl_abi.h"

namespace commreplay::mocks {

struct NicProperties {
  const char* name;
  const char* pci_path;
  uint64_t guid;
  int memory_kinds;
  int registration_is_global;
  int speed;
  int port;
  float latency;
  int most_connections;
  int most_grouped_receives;
  int offload_type;
  int offload_version;
};

namespace {

// A warning for the plugin to give as it starts.
constexpr char kPluginWarningVariable[] = "MOCK_NET_WARNING";
// Words such as "NCCL_PROTO=simple", which it sets as it starts unless they are set already.
constexpr char kPluginSettingsVariable[] = "MOCK_NET_SETS";
// If set, it does that without setenv, by giving the process a new `environ`.
constexpr char kNewEnvironVariable[] = "MOCK_NET_NEW_ENVIRON";
// The network's name, in place of "Mock".
constexpr char kNetworkNameVariable[] = "MOCK_NET_NAME";

using nccl_abi::kSuccess;

const char* NetworkName() {
  const char* name = std::getenv(kNetworkNameVariable);
  return name == nullptr ? "Mock" : name;
}

// In the two ways of aws-ofi-nccl. Neither frees anything, since other threads may be reading.
void SetUnlessSet(const std::string& word) {
  const std::string name = word.substr(0, word.find('='));
  if (std::getenv(name.c_str()) != nullptr) return;
  if (std::getenv(kNewEnvironVariable) == nullptr) {
    setenv(name.c_str(), word.c_str() + name.size() + 1, /*overwrite=*/0);
    return;
  }
  auto* entries = new std::vector<char*>{strdup(word.c_str())};
  for (char** entry = environ; *entry != nullptr; ++entry) entries->push_back(*entry);
  entries->push_back(nullptr);
  environ = entries->data();
}

// As in the topology of mock_cluster.py.
const std::vector<std::string>& NicNames() {
  static const auto& names = *[] {
    auto* list = new std::vector<std::string>;
    for (const int gpu : HostGpus()) list->push_back(fmt::format("mlx5_{}", gpu));
    return list;
  }();
  return names;
}

// NCCL takes a null handle for one that is not ready yet.
int GiveHandle(void** handle) {
  static int token = 0;
  *handle = &token;
  return kSuccess;
}

int CountNics(int* count) {
  *count = NicNames().size();
  return kSuccess;
}

int DescribeNic(int nic, NicProperties* properties) {
  constexpr int kHostMemory = 1;
  constexpr int kGpuMemory = 2;
  *properties = {.name = NicNames().at(nic).c_str(),
                 .guid = uint64_t{1} + nic,
                 .memory_kinds = kHostMemory | (HasGpuDirect() ? kGpuMemory : 0),
                 .registration_is_global = 1,
                 .speed = NicSpeed(),
                 .port = 1,
                 .most_connections = 1 << 17,
                 .most_grouped_receives = 8};
  return kSuccess;
}

int Listen(int /*nic*/, void* /*address*/, void** listener) { return GiveHandle(listener); }

int Connect(int /*nic*/, void* /*address*/, void** sender, void** /*offload*/) {
  return GiveHandle(sender);
}

int Accept(void* /*listener*/, void** receiver, void** /*offload*/) { return GiveHandle(receiver); }

int RegisterMemory(void* /*connection*/, void* /*start*/, size_t /*size*/, int /*kind*/,
                   void** handle) {
  return GiveHandle(handle);
}

// These two stand for several functions each, whatever their parameters.
int Agree() { return kSuccess; }

int Transfer() {
  Violation("NCCL's proxy has work that no kernel will finish; set CUDA_LAUNCH_BLOCKING=1");
}

}  // namespace

int StartPlugin(void (*log)(int, unsigned long, const char*, int, const char*, ...)) {
  if (const char* text = std::getenv(kPluginWarningVariable)) {
    log(nccl_abi::kWarnLevel, nccl_abi::kInitSubsystem, "net_plugin.cc", __LINE__, "%s", text);
  }
  if (const char* text = std::getenv(kPluginSettingsVariable)) {
    std::istringstream words(text);
    for (std::string word; words >> word;) SetUnlessSet(word);
  }
  return nccl_abi::kSuccess;
}

struct NetPluginV8 {
  const char* name = NetworkName();
  decltype(&StartPlugin) init = StartPlugin;
  decltype(&CountNics) devices = CountNics;
  decltype(&DescribeNic) get_properties = DescribeNic;
  decltype(&Listen) listen = Listen;
  decltype(&Connect) connect = Connect;
  decltype(&Accept) accept = Accept;
  decltype(&RegisterMemory) register_memory = RegisterMemory;
  int (*register_dma_buf)() = nullptr;
  int (*deregister_memory)() = Agree;
  int (*send)() = Transfer;
  int (*receive)() = Transfer;
  int (*flush)() = Transfer;
  int (*test)() = Transfer;
  int (*close_sender)() = Agree;
  int (*close_receiver)() = Agree;
  int (*close_listener)() = Agree;
  int (*get_device_memory)() = nullptr;
  int (*receive_consumed)() = nullptr;
};

}  // namespace commreplay::mocks

extern "C" {
commreplay::mocks::NetPluginV8 ncclNetPlugin_v8;
}
