#include "replay/coordinator/mpi_abort.h"

#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <utility>

#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

std::atomic<const std::function<void(const absl::Status&)>*> current_end{nullptr};

}  // namespace

MpiAbortCatcher::MpiAbortCatcher(std::function<void(const absl::Status&)> end)
    : end_(std::move(end)) {
  current_end = &end_;
}

MpiAbortCatcher::~MpiAbortCatcher() { current_end = nullptr; }

}  // namespace commreplay

// Takes the place of the function through which Open MPI ends a process. Where the loader does not
// bind it here, or under another MPI, it is never called.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" __attribute__((visibility("default"))) void ompi_rte_abort(int status,
                                                                      const char* format, ...) {
  std::array<char, 512> reason = {};
  if (format != nullptr) {
    va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(reason.data(), reason.size(), format, arguments);
    va_end(arguments);
  }
  const bool has_reason = reason.front() != 0;
  if (const auto* end = commreplay::current_end.load()) {
    (*end)(commreplay::RunError("MPI failed in a transfer: a connection to another rank broke{}{}",
                                has_reason ? ": " : "", reason.data()));
  }
  using Abort = void (*)(int, const char*, ...);
  if (const auto own = reinterpret_cast<Abort>(dlsym(RTLD_NEXT, "ompi_rte_abort"))) {
    own(status, has_reason ? "%s" : nullptr, reason.data());
  }
  _exit(status);
}
