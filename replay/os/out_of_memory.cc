#include "replay/os/out_of_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <exception>
#include <new>
#include <system_error>
#include <utility>

#include "replay/os/failure.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

// Never touched, so it counts against a limit but takes no memory.
constexpr size_t kReserveBytes = size_t{4} << 20;

std::atomic<void*> reserve{nullptr};
std::terminate_handler usual_terminate = nullptr;
// Made ahead of time, since there may be no memory for them later.
std::string last_errors;
std::string last_document;
int document_output = -1;

void* MapOrNull(size_t size) {
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return start == MAP_FAILED ? nullptr : start;
}

void FreeReserveAndThrow() {
  if (void* start = reserve.exchange(nullptr)) munmap(start, kReserveBytes);
  throw std::bad_alloc();
}

bool IsHandlingLackOfMemory() {
  if (std::current_exception() == nullptr) return false;
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return true;
  } catch (const std::system_error& error) {
    return MeansLackOfMemory(error.code());
  } catch (...) {
    return false;
  }
}

void ExitOrTerminate() {
  if (!IsHandlingLackOfMemory()) return usual_terminate();
  // Threads tend to run out together.
  static std::atomic<bool> ending{false};
  while (ending.exchange(true)) pause();
  WriteAll(STDERR_FILENO, last_errors);
  WriteAll(document_output, last_document);
  _exit(kRunFailedStatus);
}

}  // namespace

absl::Status OutOfMemory() { return WithCode(ErrorCode::kOutOfMemory, RunError("out of memory")); }

bool MeansLackOfMemory(const std::error_code& error) {
  return error == std::errc::not_enough_memory ||
         error == std::errc::resource_unavailable_try_again;
}

void PrepareForOutOfMemory() {
  last_errors = ErrorLines(WithMemoryLimit(OutOfMemory()));
  usual_terminate = std::set_terminate(ExitOrTerminate);
  std::set_new_handler(FreeReserveAndThrow);
  SetMemoryAside();
}

void SetMemoryAside() {
  if (reserve == nullptr) reserve = MapOrNull(kReserveBytes);
}

void SetOutOfMemoryDocument(std::string document) {
  last_document = std::move(document);
  // A rank points its standard output elsewhere.
  document_output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

bool IsShortOfMemory() {
  // More than Open MPI's libraries take.
  constexpr size_t kProbeBytes = size_t{64} << 20;
  void* const probe = MapOrNull(kProbeBytes);
  if (probe != nullptr) munmap(probe, kProbeBytes);
  return probe == nullptr;
}

absl::Status WithMemoryLimit(const absl::Status& error) {
  const ErrorCode code = CodeOf(error);
  const bool is_certain = code == ErrorCode::kOutOfMemory;
  // A launcher and its ranks inherit the limit, and MPI fails under it in many ways.
  if (!is_certain && code != ErrorCode::kRankLost && code != ErrorCode::kMpiFailed) return error;
  std::string sequel;
  for (const auto& [resource, flag] : {std::pair(RLIMIT_AS, 'v'), std::pair(RLIMIT_DATA, 'd')}) {
    rlimit limit = {};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) continue;
    sequel += fmt::format("\n  {}ulimit -{} allows each process {} MiB",
                          is_certain ? "" : "memory may have run out, since ", flag,
                          limit.rlim_cur >> 20);
  }
  return Followed(error, sequel);
}

}  // namespace commreplay
