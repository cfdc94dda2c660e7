#ifndef COMMREPLAY_REPLAY_RESULT_RUN_RESULT_H_
#define COMMREPLAY_REPLAY_RESULT_RUN_RESULT_H_

#include <optional>
#include <string>
#include <variant>

#include "replay/result/result.h"
#include "replay/result/sweep_result.h"

namespace commreplay {

// A run that has not ended well leaves this in its folder, and `report` makes the result of it.
inline constexpr std::string_view kIterationLogName = "iterations.log";

// What one launch of ranks gives: the result of a replay, or of a bench.
using RunResult = std::variant<Result, SweepResult>;

// Any other document, or a damaged one, is an InputError.
absl::StatusOr<RunResult> DecodeRunResult(const StoredDocument& stored);

// Sets `partial`, and puts a warning before all other notes.
void MarkPartial(RunResult& result, const PartialRun& partial);

// Absent unless the run verified its data.
std::optional<bool> Verified(const RunResult& result);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_RESULT_RUN_RESULT_H_
