#ifndef COMMREPLAY_REPLAY_ENGINE_VERIFIER_H_
#define COMMREPLAY_REPLAY_ENGINE_VERIFIER_H_

#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

#include "replay/backends/backend.h"
#include "replay/backends/call_board.h"
#include "replay/engine/data_pattern.h"

namespace commreplay {

// Fills the inputs of one rank's calls, and checks their outputs, in one iteration. It needs
// nothing from other ranks: values follow from the group, the call's place in it, the sender and
// the index.
class Verifier final : public DataHooks {
 public:
  // Both outlive it. Its work counts as progress on `board`.
  Verifier(const RankPlan& plan, CallBoard& board);

  void Fill(int32_t call, int32_t op, Bytes offset, std::span<std::byte> data) override;
  void Check(int32_t call, int32_t op, Bytes offset, std::span<const std::byte> data) override;

  // After the iteration: the first few outputs that were wrong, or that the back end never showed.
  std::vector<std::string> WrongOutputs() const;

 private:
  struct OpState {
    uint64_t seed = 0;
    Bytes checked;
    bool wrong = false;
  };

  void ReportWrong(int32_t call, int32_t op, Bytes offset, const std::byte* expected,
                   const std::byte* actual);

  const RankPlan& plan_;
  CallBoard& board_;
  mutable std::mutex mutex_;
  // By call, then by operation.
  std::vector<absl::InlinedVector<OpState, 1>> ops_;
  std::vector<std::string> wrong_outputs_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ENGINE_VERIFIER_H_
