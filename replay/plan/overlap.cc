#include "replay/plan/schedule.h"

#include <algorithm>

#include <functional>
#include <utility>
#include "absl/container/flat_hash_map.h"

namespace commreplay {
namespace {

// The calls that are sure to have finished at some node, counted in node order: all those before
// `horizon`, but for the later ones of the lanes that lag. This is a vector clock whose size is
// that of the calls in flight, since a rank with many peers has as many lanes.
struct Finished {
  struct Lag {
    int32_t lane = 0;
    int32_t horizon = 0;
  };

  int32_t HorizonOf(int32_t lane) const {
    const auto* const lag = std::ranges::lower_bound(lags, lane, {}, &Lag::lane);
    return lag != lags.end() && lag->lane == lane ? lag->horizon : horizon;
  }

  void Merge(const Finished& other) {
    if (other.horizon > horizon) return Merge(std::exchange(*this, other));
    if (other.horizon == 0) return;
    for (Lag& lag : lags) lag.horizon = std::max(lag.horizon, other.HorizonOf(lag.lane));
  }

  int32_t horizon = 0;
  // By lane.
  absl::InlinedVector<Lag, 4> lags;
};

// Keeps `list` sorted by `key`. Most items come in that order.
template <typename List, typename Key>
void InsertIfNew(List& list, typename List::value_type item, Key key) {
  const int32_t own = std::invoke(key, item);
  if (list.empty() || std::invoke(key, list.back()) < own) return list.push_back(item);
  const auto place = std::ranges::lower_bound(list, own, {}, key);
  if (std::invoke(key, *place) != own) list.insert(place, item);
}

class OverlapFinder {
 public:
  explicit OverlapFinder(const Schedule& schedule)
      : schedule_(schedule), lanes_(schedule.lanes.size()), overlaps_(schedule.nodes.size()) {
    for (int32_t index = 0; index < std::ssize(schedule.nodes); ++index) {
      lanes_[schedule.nodes[index].lane].last_node = index;
      for (const int32_t earlier : schedule.nodes[index].after) awaited_[earlier];
    }
  }

  Overlap Find() && {
    for (int32_t index = 0; index < std::ssize(schedule_.nodes); ++index) {
      const PlanNode& node = schedule_.nodes[index];
      Finished& finished = lanes_[node.lane].finished;
      if (node.lane != kHostLane) finished.Merge(lanes_[kHostLane].finished);
      for (const int32_t earlier : node.after) finished.Merge(awaited_[earlier]);
      if (node.action == PlanNode::Action::kCall) AddCall(index);
      if (const auto awaited = awaited_.find(index); awaited != awaited_.end()) {
        awaited->second = finished;
      }
      if (node.lane != kHostLane && index == lanes_[node.lane].last_node)
        std::exchange(finished, {});
    }
    return {std::move(overlaps_), ColourLanes()};
  }

 private:
  struct Lane {
    Finished finished;
    int32_t last_node = kNoIndex;
    // Into `calls_`: the latest so far, and those not yet known to overlap another.
    int32_t last_call = kNoIndex;
    std::vector<int32_t> alone;
    // The earlier lanes whose calls can overlap its own, sorted.
    std::vector<int32_t> rivals;
  };

  // Moves the horizon past the call that comes next on `lane`. Only lanes with calls in flight lag.
  void CatchUp(int32_t lane) {
    Finished& finished = lanes_[lane].finished;
    auto& lags = finished.lags;
    for (int32_t call = finished.horizon; call < std::ssize(calls_); ++call) {
      const int32_t other = schedule_.nodes[calls_[call]].lane;
      if (call != lanes_[other].last_call) continue;
      InsertIfNew(lags, {other, finished.horizon}, &Finished::Lag::lane);
    }
    const auto has_caught_up = [&](Finished::Lag lag) {
      return lag.lane == lane || lanes_[lag.lane].last_call < lag.horizon;
    };
    lags.erase(std::remove_if(lags.begin(), lags.end(), has_caught_up), lags.end());
    finished.horizon = static_cast<int32_t>(calls_.size()) + 1;
  }

  void AddCall(int32_t node) {
    const int32_t lane = schedule_.nodes[node].lane;
    CatchUp(lane);
    for (const auto [other, horizon] : lanes_[lane].finished.lags) {
      overlaps_[node] = true;
      InsertIfNew(lanes_[std::max(lane, other)].rivals, std::min(lane, other), std::identity());
      for (std::vector<int32_t>& alone = lanes_[other].alone;
           !alone.empty() && alone.back() >= horizon; alone.pop_back()) {
        overlaps_[calls_[alone.back()]] = true;
      }
    }
    lanes_[lane].alone.push_back(lanes_[lane].last_call = static_cast<int32_t>(calls_.size()));
    calls_.push_back(node);
  }

  std::vector<int32_t> ColourLanes() const {
    std::vector<int32_t> colours(lanes_.size(), kNoIndex);
    std::vector<Fabric> fabric_of_colour;
    for (size_t lane = 0; lane < colours.size(); ++lane) {
      if (lanes_[lane].last_call == kNoIndex) continue;
      std::vector<bool> taken(fabric_of_colour.size());
      for (const int32_t rival : lanes_[lane].rivals) taken[colours[rival]] = true;
      size_t colour = 0;
      while (colour < taken.size() &&
             (taken[colour] || fabric_of_colour[colour] != schedule_.lanes[lane])) {
        ++colour;
      }
      if (colour == taken.size()) fabric_of_colour.push_back(schedule_.lanes[lane]);
      colours[lane] = static_cast<int32_t>(colour);
    }
    return colours;
  }

  const Schedule& schedule_;
  std::vector<Lane> lanes_;
  // The nodes of the calls so far.
  std::vector<int32_t> calls_;
  // By node.
  absl::flat_hash_map<int32_t, Finished> awaited_;
  std::vector<bool> overlaps_;
};

}  // namespace

Overlap FindOverlap(const Schedule& schedule) { return OverlapFinder(schedule).Find(); }

}  // namespace commreplay
