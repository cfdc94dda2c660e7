#include "trace_schema/model/status.h"

#include "absl/strings/cord.h"

namespace commreplay {
namespace {

constexpr char kCodePayload[] = "commreplay/code";

}  // namespace

std::string_view Name(ErrorCode code) {
  switch (code) {
    case ErrorCode::kBadInput:
      return "bad_input";
    case ErrorCode::kRunFailed:
      return "run_failed";
    case ErrorCode::kSeveralLibraries:
      return "several_libraries";
    case ErrorCode::kMpiFailed:
      return "mpi_failed";
    case ErrorCode::kOutOfMemory:
      return "out_of_memory";
    case ErrorCode::kInterrupted:
      return "interrupted";
    case ErrorCode::kTimeout:
      return "timeout";
    case ErrorCode::kRankLost:
      return "rank_lost";
  }
  return "";
}

absl::Status WithCode(ErrorCode code, absl::Status error) {
  error.SetPayload(kCodePayload, absl::Cord(std::string(1, static_cast<char>(code))));
  return error;
}

ErrorCode CodeOf(const absl::Status& error) {
  if (const auto payload = error.GetPayload(kCodePayload)) {
    return static_cast<ErrorCode>((*payload)[0]);
  }
  return IsInputError(error) ? ErrorCode::kBadInput : ErrorCode::kRunFailed;
}

absl::Status Reworded(const absl::Status& error, const std::string& message) {
  return WithCode(CodeOf(error), absl::Status(error.code(), message));
}

}  // namespace commreplay
