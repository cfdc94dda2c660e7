#include "tests/mocks/nccl/log.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <mutex>

#include "tests/mocks/nccl/operation.h"
#include "tests/mocks/rules.h"

namespace commreplay::mocks {
namespace {

constexpr int kFirstLazyReset = 22703;
constexpr const char* kDefaultSubsystems = "INIT,BOOTSTRAP,ENV";

struct Log {
  void Configure() {
    const char* asked = std::getenv("NCCL_DEBUG");
    level = asked != nullptr ? asked : "";
    // Earlier releases keep the subsystems over a reset.
    if (Release() >= kFirstLazyReset) subsystems = kDefaultSubsystems;
    if (const char* list = std::getenv("NCCL_DEBUG_SUBSYS")) subsystems = list;
    if (file != stdout) std::fclose(file);
    file = stdout;
    configured = true;
    const char* pattern = std::getenv("NCCL_DEBUG_FILE");
    if (pattern == nullptr || (level != "INFO" && level != "WARN")) return;
    std::string path = pattern;
    if (const size_t at = path.find("%p"); at != std::string::npos) {
      path.replace(at, 2, std::to_string(getpid()));
    }
    if (FILE* opened = std::fopen(path.c_str(), "w")) file = opened;
  }

  void Write(const std::string& line) const {
    std::fputs(line.c_str(), file);
    std::fflush(file);
  }

  std::mutex mutex;
  bool configured = false;
  std::string level;
  std::string subsystems = kDefaultSubsystems;
  FILE* file = stdout;
};

Log& TheLog() {
  static auto* const log = new Log;
  return *log;
}

thread_local std::string last_warning;

std::string Origin() { return fmt::format("mock:{}:{} [0]", getpid(), syscall(SYS_gettid)); }

}  // namespace

bool LogInfo(const std::string& subsystem, const std::string& text) {
  Log& log = TheLog();
  const std::lock_guard lock(log.mutex);
  if (!log.configured) log.Configure();
  const bool wanted =
      log.subsystems == "ALL" || log.subsystems.find(subsystem) != std::string::npos;
  if (log.level != "INFO" || !wanted) return false;
  log.Write(fmt::format("{} NCCL INFO {}\n", Origin(), text));
  return true;
}

void LogWarning(const std::string& text) {
  last_warning = text;
  Log& log = TheLog();
  const std::lock_guard lock(log.mutex);
  if (!log.configured) log.Configure();
  if (log.level != "INFO" && log.level != "WARN") return;
  log.Write(fmt::format("\n{}{} init.cc:1 NCCL WARN {}\n",
                        Release() >= 22602 ? "[2025-01-01 00:00:00] " : "", Origin(), text));
}

void ResetLog() {
  Log& log = TheLog();
  const std::lock_guard lock(log.mutex);
  log.configured = false;
  if (Release() < kFirstLazyReset) log.Configure();
}

const char* LastWarning() { return last_warning.c_str(); }

std::optional<std::string> ReadVariable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) return std::nullopt;
  const bool is_number = *value >= '0' && *value <= '9';
  LogInfo("ENV",
          fmt::format("{} set by environment to {}", name,
                      is_number ? fmt::format("{}.", std::strtoll(value, nullptr, 0)) : value));
  return value;
}

}  // namespace commreplay::mocks
