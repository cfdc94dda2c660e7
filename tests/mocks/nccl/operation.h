#ifndef COMMREPLAY_TESTS_MOCKS_NCCL_OPERATION_H_
#define COMMREPLAY_TESTS_MOCKS_NCCL_OPERATION_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tests/mocks/cuda/device.h"

namespace commreplay::mocks {

// Values of ncclDataType_t and ncclRedOp_t. The build's header may be older than the posed release.
enum class Type : int {
  kInt8,
  kUint8,
  kInt32,
  kUint32,
  kInt64,
  kUint64,
  kFloat16,
  kFloat32,
  kFloat64,
  kBfloat16,
  kFloat8E4M3,
  kFloat8E5M2,
};
enum class Reduction : int { kSum, kProduct, kMax, kMin, kAverage };

enum class Function : uint8_t {
  kAllReduce,
  kReduceScatter,
  kReduce,
  kAllGather,
  kBroadcast,
  kAllToAll,
  kGather,
  kScatter,
  kSend,
  kRecv,
};

// The posed release as major * 10000 + minor * 100 + patch.
int Release();
void RequireRelease(int first, std::string_view what);

// One call of a communicating function, on member `rank` of `size`.
struct Operation {
  Function function = Function::kAllReduce;
  const void* send_buffer = nullptr;
  void* recv_buffer = nullptr;
  size_t count = 0;
  Type type = Type::kInt8;
  Reduction reduction = Reduction::kSum;
  int root_or_peer = 0;
  StreamHandle stream = nullptr;
  int rank = 0;
  int size = 0;
  // Part of its description, so members must agree on it.
  bool captured = false;
  // Its algorithm, protocol and channels, on which they must agree too. And what that costs.
  std::string choice;
  std::chrono::microseconds cost{0};

  bool Reduces() const { return function <= Function::kReduce; }
  bool IsTransfer() const { return function >= Function::kSend; }
  bool IsRooted() const;
  // NCCL expands these collectives into transfers.
  bool IsMadeOfTransfers() const { return function >= Function::kAllToAll && !IsTransfer(); }
  // Whether a collective carries data from one member to another.
  bool Flows(int from, int to) const;
  // The input holds a share for each member; the output one from each member.
  bool SplitsInput() const;
  bool JoinsOutput() const;

  size_t ShareBytes() const;
  // Empty where this member does not use the buffer.
  Access Input() const;
  Access Output() const;

  // "16 float32", and "ncclReduce of 16 float32, sum, root 1".
  std::string Payload() const;
  std::string Describe() const;
  // As NCCL logs a call, without its communicator and stream.
  std::string LogLine() const;
};

// Enforces the rules that concern a single call, and those among the calls of a group.
void CheckArguments(const Operation& operation);
void CheckBuffersApart(const Operation& first, const Operation& second);

// Reduces `inputs` into `output`, rounding at each step as NCCL does.
void Reduce(const Operation& operation, const std::vector<std::string>& inputs, std::byte* output);

}  // namespace commreplay::mocks

#endif  // COMMREPLAY_TESTS_MOCKS_NCCL_OPERATION_H_
