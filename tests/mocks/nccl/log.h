#ifndef COMMREPLAY_TESTS_MOCKS_NCCL_LOG_H_
#define COMMREPLAY_TESTS_MOCKS_NCCL_LOG_H_

#include <optional>
#include <string>

namespace commreplay::mocks {

// NCCL's log. Its variables are read at the first line, and again only after a reset.
// Returns whether the line was written.
bool LogInfo(const std::string& subsystem, const std::string& text);
void LogWarning(const std::string& text);
void ResetLog();

// The latest warning, whether or not it was written.
const char* LastWarning();

// Logs that it was read, as NCCL does for most of its variables.
std::optional<std::string> ReadVariable(const char* name);

}  // namespace commreplay::mocks

#endif  // COMMREPLAY_TESTS_MOCKS_NCCL_LOG_H_
