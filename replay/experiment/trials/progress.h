#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_PROGRESS_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_PROGRESS_H_

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "replay/experiment/trials/trials.h"

namespace commreplay {

// Tells on standard error how an experiment is going: in one line that is rewritten on a terminal,
// and elsewhere in lines that grow further apart.
class Progress {
 public:
  Progress(std::optional<Nanos> budget, bool on_terminal)
      : budget_(budget), on_terminal_(on_terminal) {}

  void Expect(int64_t trials) { expected_ = trials; }
  // Whether it ran now or was stored.
  void Count(const Trial& trial);
  double seconds_spent() const { return spent_s_; }

  // "compare: 12 trials done (1 failed), up to 40 s left".
  std::string Line(const std::string& stage) const;
  // Before a launch.
  void Show(const std::string& stage);
  // Leaves the terminal's line empty.
  void Clear();
  // A line that stays. Only the first few distinct ones are printed.
  void Warn(const std::string& text);

 private:
  const std::optional<Nanos> budget_;
  const bool on_terminal_;
  int64_t done_ = 0;
  int64_t failed_ = 0;
  int64_t expected_ = 0;
  double spent_s_ = 0;
  double next_line_s_ = 3;
  bool drawn_ = false;
  std::set<std::string> warned_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_PROGRESS_H_
