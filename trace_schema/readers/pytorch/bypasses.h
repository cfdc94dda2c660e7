#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_BYPASSES_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_BYPASSES_H_

#include <cstdint>
#include <optional>
#include <string_view>

// The kernels and operators that communicate without NCCL.

namespace commreplay::pytorch {

// A row of their table.
enum class Bypass : uint8_t;

std::optional<Bypass> BypassOf(std::string_view name);

// As OmittedCalls::family.
std::string_view FamilyOf(Bypass bypass);

}  // namespace commreplay::pytorch

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_BYPASSES_H_
