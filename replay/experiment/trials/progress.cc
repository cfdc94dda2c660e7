#include "replay/experiment/trials/progress.h"

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "replay/os/logging.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr size_t kMostWarnings = 12;
constexpr double kShortestPauseSeconds = 10;

std::string Roughly(double seconds) {
  if (seconds < 100) return fmt::format("{:.0f} s", std::ceil(seconds));
  if (seconds < 6000) return fmt::format("{:.0f} min", seconds / 60);
  return fmt::format("{:.1f} h", seconds / 3600);
}

// A closed standard error is no reason to stop.
void Say(const std::string& text) { std::fputs(text.c_str(), stderr); }

}  // namespace

void Progress::Count(const Trial& trial) {
  ++done_;
  if (!trial.measurement) ++failed_;
  expected_ = std::max<int64_t>(expected_ - 1, 0);
  spent_s_ += trial.wall_s;
}

std::string Progress::Line(const std::string& stage) const {
  std::string line = fmt::format("{}: {} done", stage, Counted(done_, "trial"));
  if (failed_ > 0) line += fmt::format(" ({} failed)", failed_);
  if (done_ == 0 || (expected_ == 0 && !budget_)) return line;
  const double mean_s = spent_s_ / static_cast<double>(done_);
  double left_s = expected_ > 0 ? mean_s * static_cast<double>(expected_) : HUGE_VAL;
  if (budget_) left_s = std::min(left_s, ToMicros(*budget_) / 1e6 - spent_s_);
  return fmt::format("{}, up to {} left", line, Roughly(std::max(left_s, mean_s)));
}

void Progress::Show(const std::string& stage) {
  if (CurrentVerbosity() == Verbosity::kQuiet) return;
  // Verbose lines would land on a line that is rewritten.
  if (on_terminal_ && CurrentVerbosity() == Verbosity::kNormal) {
    Say("\r\x1b[K" + Line(stage));
    drawn_ = true;
  } else if (spent_s_ >= next_line_s_) {
    Tell(Line(stage));
    next_line_s_ = spent_s_ + std::max(kShortestPauseSeconds, spent_s_ / 10);
  }
}

void Progress::Clear() {
  if (std::exchange(drawn_, false)) Say("\r\x1b[K");
}

void Progress::Warn(const std::string& text) {
  if (warned_.size() >= kMostWarnings || !warned_.insert(text).second) return;
  Clear();
  if (CurrentVerbosity() != Verbosity::kQuiet) Say("commreplay: " + text + "\n");
}

}  // namespace commreplay
