#ifndef COMMREPLAY_REPLAY_RESULT_EXPERIMENT_BUG_REPORT_H_
#define COMMREPLAY_REPLAY_RESULT_EXPERIMENT_BUG_REPORT_H_

#include <string>
#include <vector>

#include "replay/result/codec.h"

namespace commreplay {

// Where `regress` has put what a library's maintainers need.
struct BugReport {
  std::string answer;
  // Beside the document.
  std::string folder;
  std::vector<std::string> files;
};

inline void MapFields(Codec& json, BugReport& report) {
  json("answer", report.answer);
  json("folder", report.folder);
  json("files", report.files);
}

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_RESULT_EXPERIMENT_BUG_REPORT_H_
