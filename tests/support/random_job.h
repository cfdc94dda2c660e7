#ifndef COMMREPLAY_TESTS_SUPPORT_RANDOM_JOB_H_
#define COMMREPLAY_TESTS_SUPPORT_RANDOM_JOB_H_

#include <cstdint>
#include <vector>

#include "tests/support/jobs.h"

namespace commreplay {

struct RandomJobShape {
  // Whether ranks differ in more than their place: uneven splits, and pipeline stages.
  bool asymmetric = true;
  // Whether the job has all else that a trace can hold: groups that overlap, GPU and CPU groups
  // together, coalesced calls, every type and reduce op, and streams and waits that differ by rank.
  // It then has up to 7 ranks, and opens and closes with a call of all that is like no other.
  bool varied = false;
};

// A job that passes every check, on a mesh of up to 4 by 3 ranks: groups "row", "column" and the
// world, three steps of every kind of call, with or without times. The same for the same seed.
// It is free of deadlock because all ranks go through one list of calls. The `issue.position` of a
// collective, a batch or a lone message is the same on all ranks that take part.
std::vector<RankWriter> RandomJob(uint32_t seed, RandomJobShape shape = {});

}  // namespace commreplay

#endif  // COMMREPLAY_TESTS_SUPPORT_RANDOM_JOB_H_
