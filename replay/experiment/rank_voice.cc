#include "replay/experiment/rank_voice.h"

#include <unistd.h>

#include <cstdio>

#include "replay/engine/recorded_variables.h"
#include "replay/experiment/network_advice.h"
#include "replay/experiment/rank_process.h"
#include "trace_schema/model/status.h"

namespace commreplay {

RankVoice::RankVoice(Nanos timeout, Testimony testimony)
    : timeout_(timeout), testimony_(std::move(testimony)) {
  const std::optional<LaunchedRank> launched = FindLaunchedRank(ReadEnvironment());
  if (launched && launched->rank != GlobalRank(0)) return;
  last_words_.emplace(testimony_.report ? STDOUT_FILENO : STDERR_FILENO);
  std::vector<Introduction> so_far(launched ? std::max(launched->world_size.value_or(1), 1) : 1);
  so_far.front().statement = testimony_.statement;
  Hear(std::move(so_far));
}

Introduction RankVoice::Introduce() const {
  return {.network = RankProcess::OwnNetwork(), .statement = testimony_.statement};
}

void RankVoice::Hear(std::vector<Introduction> introductions) {
  const std::lock_guard lock(mutex_);
  heard_ = std::move(introductions);
  Rehearse();
}

void RankVoice::Rehearse() const {
  const std::lock_guard lock(mutex_);
  if (!last_words_) return;
  const std::string advice = NetworkAdvice();
  const bool has_news = testimony_.report || !advice.empty();
  last_words_->Set(has_news ? Words("rank 0 ended without warning" + advice) : "");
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
  Speak(fmt::format("{}: rank {} {}", DescribeTimeout(timeout_), RankProcess::OwnRank(), position),
        NetworkAdvice());
}

// A rank that was about to time out is part of the story; after Ctrl-C, none is. But this is also
// how rank 0 learns that Open MPI has ended another rank.
void RankVoice::OnTerminated(const std::string& position, Nanos without_progress) {
  const std::string advice = NetworkAdvice();
  const bool reports = last_words_ && testimony_.report;
  if (without_progress < timeout_ / 2 && advice.empty() && !reports) return;
  Speak(fmt::format("ended by the launcher: rank {} {}", RankProcess::OwnRank(), position), advice);
}

void RankVoice::OnAbandoned(const absl::Status& error) {
  Speak(Message(error), IsMpiFailure(Message(error)) ? NetworkAdvice() : "");
}

void RankVoice::Speak(const std::string& failure, const std::string& advice) const {
  const std::lock_guard lock(mutex_);
  if (last_words_) {
    last_words_->Say(Words(failure + advice));
  } else {
    std::fputs(Words(failure + advice).c_str(), stderr);
  }
}

std::string RankVoice::Words(const std::string& failure) const {
  if (last_words_ && testimony_.report) return testimony_.report(Statements(), failure);
  return fmt::format("commreplay: {}\n", failure);
}

}  // namespace commreplay
