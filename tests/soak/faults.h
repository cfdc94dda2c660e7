#ifndef COMMREPLAY_TESTS_SOAK_FAULTS_H_
#define COMMREPLAY_TESTS_SOAK_FAULTS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "tests/support/jobs.h"

namespace commreplay {

// A job in which one rank does one thing that would hang it or corrupt its data.
struct BrokenJob {
  std::string fault;
  int32_t culprit = 0;
  // A regular expression for the words that name the fault.
  std::string diagnosis;
  std::vector<RankWriter> ranks;
};

// One copy of a varied RandomJob for each kind of fault that it has a place for.
std::vector<BrokenJob> BreakInEveryWay(const std::vector<RankWriter>& job, uint32_t seed);

}  // namespace commreplay

#endif  // COMMREPLAY_TESTS_SOAK_FAULTS_H_
