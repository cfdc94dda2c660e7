#include "trace_schema/readers/file_record.h"

#include <algorithm>

namespace commreplay {

void OrderMarksByTime(std::vector<RecordedCall>& calls) {
  std::ranges::stable_sort(calls, {},
                           [](const RecordedCall& call) { return call.issue.time->start; });
  // At equal times this order stands: a call precedes its own marks, and they the next call.
  std::vector<Mark*> marks;
  for (RecordedCall& call : calls) {
    marks.push_back(&call.issue);
    for (std::optional<Mark>* later : {&call.wait, &call.first_use}) {
      if (!*later) continue;
      TimeSpan& time = *(*later)->time;
      time.start = std::max(time.start, call.issue.time->start);
      time.end = std::max(time.end, time.start);
      marks.push_back(&**later);
    }
  }
  std::ranges::stable_sort(marks, {}, [](const Mark* mark) { return mark->time->start; });
  for (size_t i = 0; i < marks.size(); ++i) marks[i]->position = static_cast<int64_t>(i);
}

}  // namespace commreplay
