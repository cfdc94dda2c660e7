#ifndef COMMREPLAY_TESTS_MOCKS_RULES_H_
#define COMMREPLAY_TESTS_MOCKS_RULES_H_

#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <utility>

#include "fmt/format.h"
#include "tests/mocks/settings.h"

namespace commreplay::mocks {

// Ends the process, since a caller could overlook an error code.
template <typename... Args>
[[noreturn]] void Violation(fmt::format_string<Args...> format, Args&&... args) {
  const std::string text = fmt::format(format, std::forward<Args>(args)...);
  std::fprintf(stderr, "%s%s\n", kViolationPrefix, text.c_str());
  _exit(kViolationExitStatus);
}

inline int64_t Setting(const char* variable, int64_t fallback) {
  const char* text = std::getenv(variable);
  return text == nullptr ? fallback : std::atoll(text);
}

}  // namespace commreplay::mocks

#endif  // COMMREPLAY_TESTS_MOCKS_RULES_H_
