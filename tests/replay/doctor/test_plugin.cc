// A net plugin that has only a name. With TEST_PLUGIN_CRASHES it kills the process that loads it.

#include <csignal>
#include <cstdlib>

extern "C" {
// NOLINTNEXTLINE(readability-identifier-naming): NCCL's name for it.
[[gnu::visibility("default")]] const char* ncclNetPlugin_v8 = "TestNet";
}

namespace {

[[gnu::constructor]] void CrashIfAsked() {
  if (std::getenv("TEST_PLUGIN_CRASHES") != nullptr) std::raise(SIGKILL);
}

}  // namespace

// So that this file can also play an NCCL that looks for these versions.
extern "C" const char* VersionsLookedFor() { return "ncclNetPlugin_v8 ncclNetPlugin_v9"; }
