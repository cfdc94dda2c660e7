#ifndef COMMREPLAY_REPLAY_REPORT_RESULT_TEXT_H_
#define COMMREPLAY_REPLAY_REPORT_RESULT_TEXT_H_

#include <cstdint>
#include <string>

#include "replay/analysis/result.h"

namespace commreplay {

enum class Detail : uint8_t {
  kSummary,  // About one screen, with the worst deviations first.
  kAll,
};

std::string FormatResult(const Result& result, Detail detail);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_RESULT_TEXT_H_
