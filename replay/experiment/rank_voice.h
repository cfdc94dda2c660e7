#ifndef COMMREPLAY_REPLAY_EXPERIMENT_RANK_VOICE_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_RANK_VOICE_H_

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "replay/engine/watchdog.h"
#include "replay/experiment/joined_job.h"
#include "replay/experiment/last_words.h"
#include "replay/experiment/messages.h"

namespace commreplay {

// With no parent to gather their last words, the ranks of a joined job print their own. Rank 0 adds
// what it has heard of all of them.
class RankVoice final : public Watchdog::Listener {
 public:
  // Before any thread or MPI starts.
  RankVoice(Nanos timeout, Testimony testimony);

  Introduction Introduce() const;
  // By rank. A rank other than 0 that is told anything gives advice too.
  void Hear(std::vector<Introduction> introductions);
  // Words anew what is printed if this process ends without warning.
  void Rehearse() const;
  std::vector<std::string> Statements() const;
  // See AdviseOnNetwork.
  std::string NetworkAdvice() const;

  void OnStuck(const std::string& position) override;
  void OnTerminated(const std::string& position, Nanos without_progress) override;
  void OnAbandoned(const absl::Status& error) override;

 private:
  void Speak(const std::string& failure, const std::string& advice) const;
  std::string Words(const std::string& failure) const;

  const Nanos timeout_;
  const Testimony testimony_;
  // On rank 0 only.
  std::optional<LastWords> last_words_;
  // The watchdog's thread reads these.
  mutable std::recursive_mutex mutex_;
  std::vector<Introduction> heard_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_RANK_VOICE_H_
