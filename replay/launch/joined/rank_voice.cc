#include "replay/launch/joined/rank_voice.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "replay/engine/recorded_variables.h"
#include "replay/launch/launcher/launch_outcome.h"
#include "replay/launch/network/network_advice.h"
#include "replay/launch/rank_process.h"
#include "replay/os/failure.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

using namespace std::chrono_literals;
using Outcome = RankReport::Outcome;

// How long the ranks of a host wait for each other's last words. After a signal there is less
// time: mpirun kills a second later.
constexpr Nanos kRollCall = 1s;
constexpr Nanos kHurriedRollCall = 400ms;
// For one host to speak, and the launcher to end the others.
constexpr Nanos kTurn = 4s;
// Unless the timeout is longer.
constexpr Nanos kTimeToSalvage = 60s;

bool AwaitCondition(Nanos longest, absl::FunctionRef<bool()> holds) {
  const Clock::time_point deadline = Clock::now() + longest;
  while (!holds() && Clock::now() < deadline) std::this_thread::sleep_for(10ms);
  return holds();
}

// What the other hosts cannot know, as opposed to what any of them may notice.
bool KnowsCause(const RankReports& reports) {
  return std::ranges::any_of(reports, [](const auto& entry) {
    const std::optional<RankReport>& report = entry.second;
    return report && (report->outcome == Outcome::kLost || report->outcome == Outcome::kBadInput ||
                      (report->outcome == Outcome::kFailed && !IsMpiFailure(report->text)));
  });
}

}  // namespace

RankVoice::RankVoice(Nanos timeout, Testimony testimony)
    : timeout_(timeout),
      testimony_(std::move(testimony)),
      output_(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)) {
  const std::optional<LaunchedRank> launched = FindLaunchedRank(ReadEnvironment());
  if (launched && launched->rank != GlobalRank(0)) return;
  if (testimony_.report) last_words_.emplace(output_);
  std::vector<Introduction> so_far(launched ? std::max(launched->world_size.value_or(1), 1) : 1);
  so_far.front().statement = testimony_.statement;
  Hear(std::move(so_far));
}

RankVoice::~RankVoice() { close(output_); }

Introduction RankVoice::Introduce() const {
  return {.network = RankProcess::OwnNetwork(), .statement = testimony_.statement};
}

void RankVoice::Hear(std::vector<Introduction> introductions) {
  const std::lock_guard lock(mutex_);
  heard_ = std::move(introductions);
  Rehearse();
}

absl::Status RankVoice::MeetNeighbours(ControlPlane& world) {
  CR_ASSIGN_OR_RETURN(std::unique_ptr<HostRoll> roll, HostRoll::Open(world));
  const std::lock_guard lock(mutex_);
  roll_ = std::move(roll);
  return absl::OkStatus();
}

void RankVoice::Rehearse() const {
  const std::lock_guard lock(mutex_);
  if (!last_words_) return;
  last_words_->Set(
      testimony_.report(Statements(), "rank 0 ended without warning" + NetworkAdvice()));
}

std::vector<std::string> RankVoice::Statements() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> statements;
  for (const Introduction& rank : heard_) statements.push_back(rank.statement);
  return statements;
}

std::string RankVoice::NetworkAdvice() const {
  const std::lock_guard lock(mutex_);
  std::vector<HostNetwork> networks;
  for (const Introduction& rank : heard_) networks.push_back(rank.network);
  return AdviseOnNetwork(networks);
}

void RankVoice::OnStuck(const std::string& position) {
  End(NewReport(Outcome::kStuck, position), /*stalled=*/true);
}

void RankVoice::OnTerminated(int signal, const std::string& position, Nanos without_progress) {
  RankReport report = NewReport(Outcome::kTerminated, position);
  report.signal = signal;
  End(report, /*stalled=*/without_progress > timeout_ / 2);
}

void RankVoice::OnAbandoned(const absl::Status& error) { End(ReportOf(error), /*stalled=*/false); }

bool RankVoice::JobIsEnding() {
  const std::lock_guard lock(mutex_);
  return roll_ && roll_->ShowsTrouble();
}

void RankVoice::End(const RankReport& own, bool stalled) {
  const std::lock_guard lock(mutex_);
  // The launcher may be gone, and there is still work to do.
  std::signal(SIGPIPE, SIG_IGN);
  const GlobalRank rank = RankProcess::OwnRank();
  const GlobalRank first = roll_ ? roll_->first_rank() : rank;
  const RankReports reports =
      roll_ ? roll_->Call(own, signals_.caught() != 0 ? kHurriedRollCall : kRollCall)
            : RankReports{{rank, own}};
  const bool speaks = !roll_ || roll_->TakeFloor();
  std::vector<RankTimings> finished = passes_.Take(static_cast<int32_t>(heard_.size()));
  // A pass that finished shows that Open MPI chose a network that works.
  const std::string advice = finished.empty() ? NetworkAdvice() : "";
  absl::Status cause = HostOutcome(reports, timeout_, advice);
  const bool has_error = AnyReports(reports, Outcome::kFailed) || KnowsCause(reports);
  const bool is_stuck = AnyReports(reports, Outcome::kStuck);
  const std::string positions = !has_error && (stalled || is_stuck) ? ListPositions(reports) : "";
  if (!has_error && !is_stuck) cause = RunError("{}{}{}", Message(cause), positions, advice);

  if (speaks && first != GlobalRank(0) && !KnowsCause(reports) && GiveWayToRankZero(first)) {
    if (!positions.empty()) WriteAll(STDERR_FILENO, positions.substr(1) + "\n");
  } else if (speaks || last_words_) {
    Speak(cause);
  }
  const std::optional<RankReport>& of_first = reports.at(first);
  const bool stands_in =
      speaks && first == GlobalRank(0) && of_first && of_first->outcome == Outcome::kLost;
  if (rank == GlobalRank(0) || stands_in) {
    Salvage(cause, std::move(finished));
  } else if (!speaks) {
    // The launcher kills the rest soon after a rank ends, and sooner after a second one. It first
    // resumes a suspended rank, which may be rank 0 with passes to salvage.
    AwaitCondition(std::max(timeout_, kTimeToSalvage), [&] { return roll_->SpeakerIsGone(); });
    if (first == GlobalRank(0)) AwaitCondition(kTurn, [&] { return roll_->FirstIsGone(); });
  }
  _exit(ExitStatusFor(cause));
}

bool RankVoice::GiveWayToRankZero(GlobalRank first_rank) const {
  // If rank 0 cannot speak, one other rank gets the chance before the rest.
  return AwaitCondition(first_rank == GlobalRank(1) ? kTurn : 2 * kTurn,
                        [&] { return signals_.caught() != 0; });
}

void RankVoice::Speak(const absl::Status& cause) const {
  if (last_words_) {
    last_words_->Say(testimony_.report(Statements(), Message(cause)));
  } else {
    WriteAll(STDERR_FILENO, ErrorLines(cause));
  }
}

// In a process of its own, because a large result takes longer than the launcher will wait, and the
// rank's other threads may crash meanwhile.
void RankVoice::Salvage(const absl::Status& cause, std::vector<RankTimings> finished) const {
  if (!testimony_.salvage) return;
  const pid_t child = fork();
  if (child > 0) {
    int end = 0;
    if (waitpid(child, &end, 0) == child && WIFSIGNALED(end) && !finished.empty()) {
      WriteAll(STDERR_FILENO,
               fmt::format("  the finished iterations may be lost: signal {} ended their writer\n",
                           WTERMSIG(end)));
    }
    return;
  }
  if (child == 0) setsid();
  alarm(static_cast<unsigned>(std::max(timeout_, kTimeToSalvage) / 1s));
  dup2(output_, STDOUT_FILENO);
  testimony_.salvage(cause, std::move(finished));
  if (child == 0) _exit(0);
}

}  // namespace commreplay
