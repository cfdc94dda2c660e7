#include "replay/backends/nccl/standalone/job_windows.h"

#include <map>
#include <string>

#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

// What was sent in one exchange: by receiver, and then by sender.
using SentTexts = std::vector<std::map<int, std::string>>;

// Lets ranks run one after the other. It answers the exchanges that all have made, and stops a rank
// at the next one, keeping what it sends there.
class TurnTaking final : public Coordinator {
 public:
  TurnTaking(const RankPlan& plan, std::span<const SentTexts> done, SentTexts& next)
      : plan_(plan), done_(done), next_(next) {}

  GlobalRank rank() const override { return plan_.rank; }
  int world_size() const override { return plan_.world_size; }
  int local_rank() const override { return 0; }
  int local_size() const override { return 1; }
  absl::Status Barrier() override { return absl::OkStatus(); }

  absl::StatusOr<std::vector<std::string>> Exchange(
      const std::vector<std::string>& to_each) override {
    if (done_.empty()) {
      for (int to = 0; to < world_size(); ++to) {
        if (!to_each[to].empty()) next_[to][rank().value()] = to_each[to];
      }
      return RunError("the other ranks have yet to send");
    }
    std::vector<std::string> from_each(world_size());
    for (const auto& [from, text] : done_.front()[rank().value()]) from_each[from] = text;
    done_ = done_.subspan(1);
    return from_each;
  }

  absl::StatusOr<std::vector<std::string>> AllGather(std::string_view bytes) override {
    return Exchange(std::vector<std::string>(world_size(), std::string(bytes)));
  }

 private:
  const RankPlan& plan_;
  std::span<const SentTexts> done_;
  SentTexts& next_;
};

}  // namespace

// Each pass takes all ranks through one more exchange, which is all that can fail.
std::vector<WindowLayout> WindowsOfJob(std::span<const RankPlan> ranks,
                                       std::span<const Fabric> fabrics) {
  std::vector<SentTexts> done;
  std::vector<WindowLayout> layouts;
  while (layouts.size() < ranks.size()) {
    SentTexts next(ranks.size());
    for (const RankPlan& plan : ranks) {
      TurnTaking coordinator(plan, done, next);
      absl::StatusOr<WindowLayout> layout = AgreeOnWindows(coordinator, plan, fabrics);
      if (layout.ok()) layouts.push_back(*std::move(layout));
    }
    done.push_back(std::move(next));
  }
  return layouts;
}

}  // namespace commreplay
