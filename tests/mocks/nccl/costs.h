#ifndef COMMREPLAY_TESTS_MOCKS_NCCL_COSTS_H_
#define COMMREPLAY_TESTS_MOCKS_NCCL_COSTS_H_

#include <chrono>
#include <map>
#include <string>

namespace commreplay::mocks {

// A file that says how long collectives take. Each line has microseconds and then conditions, and a
// call takes the sum of the lines whose conditions all hold:
//
//   3000 collective=AllReduce nodes=2 algorithm=TREE protocol=LL channels=8 bytes=4096
//   -500 nodes=2 NCCL_BUFFSIZE=8388608
//
// The words are those of the log, and `bytes` is the tuner's. Any other name is a variable.
inline constexpr const char* kCostsVariable = "MOCK_NCCL_COSTS";

using CallFacts = std::map<std::string, std::string>;

std::chrono::microseconds PlantedCost(const CallFacts& call);

}  // namespace commreplay::mocks

#endif  // COMMREPLAY_TESTS_MOCKS_NCCL_COSTS_H_
