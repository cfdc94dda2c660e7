#ifndef COMMREPLAY_REPLAY_LAUNCH_JOINED_RANK_VOICE_H_
#define COMMREPLAY_REPLAY_LAUNCH_JOINED_RANK_VOICE_H_

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "replay/engine/watchdog.h"
#include "replay/launch/iteration_log.h"
#include "replay/launch/joined/host_roll.h"
#include "replay/launch/joined/joined_job.h"
#include "replay/launch/joined/last_words.h"
#include "replay/launch/messages.h"

namespace commreplay {

// Ends a rank of a joined job that cannot go on. There is no parent to gather last words, so one
// rank speaks for each host, and hosts that know of no cause leave the floor to rank 0's.
class RankVoice final : public Watchdog::Listener {
 public:
  // Before any thread or MPI starts.
  RankVoice(Nanos timeout, Testimony testimony);
  ~RankVoice() override;

  Introduction Introduce() const;
  // By rank. A rank other than 0 that is told anything gives advice too.
  void Hear(std::vector<Introduction> introductions);
  // All ranks call it together. Until then each knows only of itself.
  absl::Status MeetNeighbours(ControlPlane& world);
  // Words anew what is printed if this process ends without warning.
  void Rehearse() const;
  std::vector<std::string> Statements() const;
  // See AdviseOnNetwork.
  std::string NetworkAdvice() const;

  // On rank 0, what is salvaged if the job fails.
  FinishedPasses& passes() { return passes_; }

  void OnStuck(const std::string& position) override;
  void OnTerminated(int signal, const std::string& position, Nanos without_progress) override;
  void OnAbandoned(const absl::Status& error) override;
  bool JobIsEnding() override;

 private:
  // `stalled` says that the positions of the ranks are part of the story.
  [[noreturn]] void End(const RankReport& own, bool stalled);
  // Whether rank 0's host has ended the job, which must then be taken to have spoken.
  bool GiveWayToRankZero(GlobalRank first_rank) const;
  void Speak(const absl::Status& cause) const;
  void Salvage(const absl::Status& cause, std::vector<RankTimings> finished) const;

  const Nanos timeout_;
  const Testimony testimony_;
  // Standard output as it was at the start.
  const int output_;
  const SignalCatcher signals_{SIGINT, SIGTERM, SIGHUP};
  // On rank 0 only.
  std::optional<LastWords> last_words_;
  FinishedPasses passes_;
  // The watchdog's thread reads these.
  mutable std::recursive_mutex mutex_;
  std::vector<Introduction> heard_;
  std::unique_ptr<HostRoll> roll_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_JOINED_RANK_VOICE_H_
