#ifndef COMMREPLAY_REPLAY_REPORT_TUNE_TUNE_ANSWER_H_
#define COMMREPLAY_REPLAY_REPORT_TUNE_TUNE_ANSWER_H_

#include <string>

#include "replay/experiment/tune/tuning.h"

// What every form of the report says. The sentences hold names as they are.

namespace commreplay {

// "NCCL 2.28.9", "Open MPI v4.1.4".
std::string LibraryOf(const Subject& subject);

// A clause with the confirmed change and its interval, or why there is none.
std::string DescribeGain(const Confirmation& confirmation);

struct TuneAnswer {
  std::string outcome;
  // Where nothing won: what came nearest, or what to try. May be empty.
  std::string advice;
};
TuneAnswer AnswerOf(const Tuning& tuning);

// A fault's message may quote a launcher at length.
std::string FirstLine(const Fault& fault);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_TUNE_TUNE_ANSWER_H_
