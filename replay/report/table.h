#ifndef COMMREPLAY_REPLAY_REPORT_TABLE_H_
#define COMMREPLAY_REPLAY_REPORT_TABLE_H_

#include "replay/report/text/table.h"

namespace commreplay {

inline std::string FormatNotes(const Notes& notes, size_t = 0) {
  return WithNotes("", notes, Detail::kAll);
}

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_TABLE_H_
