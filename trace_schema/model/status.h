#ifndef COMMREPLAY_TRACE_SCHEMA_MODEL_STATUS_H_
#define COMMREPLAY_TRACE_SCHEMA_MODEL_STATUS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "fmt/format.h"

namespace commreplay {

// The user's input or request cannot be used (exit status 2). The message gives the file, the
// cause and the remedy.
template <typename... Args>
absl::Status InputError(fmt::format_string<Args...> format, Args&&... args) {
  return absl::InvalidArgumentError(fmt::format(format, std::forward<Args>(args)...));
}

// The input was good but the run failed: a library error, a timeout, a lost rank (exit status 3).
template <typename... Args>
absl::Status RunError(fmt::format_string<Args...> format, Args&&... args) {
  return absl::InternalError(fmt::format(format, std::forward<Args>(args)...));
}

inline bool IsInputError(const absl::Status& status) { return absl::IsInvalidArgument(status); }

// Some Abseil builds have a string_view of their own, which fmt does not know.
inline std::string Message(const absl::Status& status) { return std::string(status.message()); }

// What went wrong, for programs; none reads an error's message.
enum class ErrorCode : uint8_t {
  // Those of an InputError and a RunError that have been given no other.
  kBadInput,
  kRunFailed,
  kSeveralLibraries,
  kMpiFailed,
  kOutOfMemory,
  kInterrupted,
  kTimeout,
  kRankLost,
};
// As it is printed: "out_of_memory".
std::string_view Name(ErrorCode code);

absl::Status WithCode(ErrorCode code, absl::Status error);
ErrorCode CodeOf(const absl::Status& error);

// The same error and code, with another message.
absl::Status Reworded(const absl::Status& error, const std::string& message);

// The same error, with `context` and a colon before its message.
inline absl::Status InContext(const absl::Status& status, const std::string& context) {
  return status.ok() ? status : Reworded(status, context + ": " + Message(status));
}

}  // namespace commreplay

#define CR_CONCAT_INNER(a, b) a##b
#define CR_CONCAT(a, b) CR_CONCAT_INNER(a, b)

#define CR_RETURN_IF_ERROR(expression)                                            \
  do {                                                                            \
    if (absl::Status cr_status = (expression); !cr_status.ok()) return cr_status; \
  } while (false)

#define CR_ASSIGN_OR_RETURN_INNER(result, target, expression) \
  auto result = (expression);                                 \
  if (!result.ok()) return std::move(result).status();        \
  target = *std::move(result)

#define CR_ASSIGN_OR_RETURN(target, expression) \
  CR_ASSIGN_OR_RETURN_INNER(CR_CONCAT(cr_result_, __COUNTER__), target, expression)

#endif  // COMMREPLAY_TRACE_SCHEMA_MODEL_STATUS_H_
