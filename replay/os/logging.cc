#include "replay/os/logging.h"

#include <atomic>
#include <chrono>
#include <cstdio>

#include "fmt/format.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

std::atomic<Verbosity> verbosity = Verbosity::kNormal;
const std::chrono::steady_clock::time_point kProcessStart = std::chrono::steady_clock::now();

}  // namespace

void SetVerbosity(Verbosity level) { verbosity = level; }

Verbosity CurrentVerbosity() { return verbosity; }

void Tell(std::string_view line) {
  if (verbosity == Verbosity::kQuiet) return;
  std::fputs(fmt::format("commreplay: {}\n", Printable(line)).c_str(), stderr);
}

void TellDetail(std::string_view line) {
  if (verbosity != Verbosity::kVerbose) return;
  const std::chrono::duration<double> passed = std::chrono::steady_clock::now() - kProcessStart;
  Tell(fmt::format("[{:.3f} s] {}", passed.count(), line));
}

}  // namespace commreplay
