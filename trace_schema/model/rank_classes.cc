#include "trace_schema/model/rank_classes.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <optional>

#include "absl/container/flat_hash_map.h"

#include "trace_schema/model/mix_seed.h"

namespace commreplay {
namespace {

// A hash of all that is known of a rank or group so far. The sum of several stands for them in any
// order.
using Colour = uint64_t;

// Each step is SplitMix64's, whose results can be summed without collisions; Abseil's cannot.
template <typename... Values>
Colour Mix(Values... values) {
  Colour colour = 0;
  for (const auto value : {static_cast<uint64_t>(values)...}) colour = MixSeed(colour ^ value, 0);
  return colour;
}

Colour ColourOf(const std::string& text) { return std::hash<std::string>()(text); }

template <typename Value>
void KeepDistinct(std::vector<Value>& values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

// Numbers the colours in the order in which they first appear.
class Numbering {
 public:
  int32_t Of(Colour colour) { return numbers_.try_emplace(colour, numbers_.size()).first->second; }
  size_t size() const { return numbers_.size(); }

 private:
  absl::flat_hash_map<Colour, int32_t> numbers_;
};

// Colour refinement: classes start from what a rank or group is by itself, and are split by the
// classes of their groups or members until nothing changes.
class ClassFinder {
 public:
  ClassFinder(const Workload& workload, const FoldOptions& options)
      : workload_(workload),
        options_(options),
        slots_(workload.groups.size()),
        group_colours_(workload.groups.size()),
        by_position_(workload.groups.size()) {
    for (const RankTrace& trace : workload.ranks) AddRank(trace);
    for (int32_t group = 0; group < std::ssize(slots_); ++group) {
      if (!slots_[group].empty()) AddGroup(group);
    }
  }

  JobClasses Find() && {
    // A mesh needs a round for each dimension, but a chain of groups one for each link.
    constexpr int kMostRounds = 24;
    size_t count = 0;
    for (int round = 0; round < kMostRounds; ++round) {
      RefineGroups();
      Numbering numbering;
      std::vector<int32_t> of_rank = RefineRanks(numbering);
      if (std::exchange(count, numbering.size()) == numbering.size()) return Classes(of_rank);
    }
    std::iota(group_colours_.begin(), group_colours_.end(), 0);
    std::vector<int32_t> each_its_own(workload_.ranks.size());
    std::iota(each_its_own.begin(), each_its_own.end(), 0);
    return Classes(std::move(each_its_own));
  }

 private:
  struct KnownProgram {
    int32_t number = 0;
    bool has_recorded_times = false;
  };

  const KnownProgram& Known(const RankTrace& trace) {
    const auto [known, is_new] = programs_.try_emplace(trace.program.get());
    if (!is_new) return known->second;
    const auto has_span = [](const std::optional<TimeSpan>& span) { return span.has_value(); };
    return known->second = {static_cast<int32_t>(programs_.size()),
                            std::ranges::any_of(trace.calls(), has_span, &Call::work) ||
                                std::ranges::any_of(trace.program->steps, has_span, &Step::span)};
  }

  void AddRank(const RankTrace& trace) {
    const KnownProgram& program = Known(trace);
    const bool is_measured =
        !trace.inferred && (program.has_recorded_times || !trace.omitted.empty());
    Colour colour = Mix(program.number, trace.origin.count(), trace.inferred,
                        is_measured ? trace.rank.value() : kNoIndex, ColourOf(trace.host),
                        ColourOf(trace.device), ColourOf(trace.library_version));
    for (int32_t slot = 0; slot < std::ssize(trace.groups); ++slot) {
      const auto [group, own_rank] = trace.groups[slot];
      slots_[group].resize(workload_.groups[group].size(), kNoIndex);
      int32_t& first_slot = slots_[group][own_rank.value()];
      if (first_slot == kNoIndex) first_slot = slot;
      if (first_slot != slot) by_position_[group] = true;
      colour = Mix(colour, first_slot);
    }
    rank_colours_.push_back(colour);
  }

  // The places that the members' calls single out: the roots, or else all.
  std::vector<bool> MarkPlaces(int32_t index) {
    const Group& group = workload_.groups[index];
    std::vector<bool> marked(group.size());
    absl::flat_hash_map<const Program*, int32_t> slot_of_program;
    for (int32_t place = 0; place < group.size() && !by_position_[index]; ++place) {
      const RankTrace& member = workload_.ranks[group.members[place].value()];
      const int32_t slot = slots_[index][place];
      const auto [known, is_new] = slot_of_program.try_emplace(member.program.get(), slot);
      // Members with one program then cannot stand for each other, whatever their classes.
      by_position_[index] = slot == kNoIndex || known->second != slot;
      if (!is_new || by_position_[index]) continue;
      const SlotUse& use = uses_.Of(member)[slot];
      by_position_[index] = use.is_uneven() || !use.peers.empty();
      for (const GroupRank root : use.roots) {
        if (root >= GroupRank(0) && root < GroupRank(group.size())) marked[root.value()] = true;
      }
    }
    if (by_position_[index]) marked.assign(marked.size(), true);
    return marked;
  }

  void AddGroup(int32_t index) {
    const Group& group = workload_.groups[index];
    const std::vector<bool> marked = MarkPlaces(index);
    const auto place_of = [&](int32_t place) { return marked[place] ? place : kNoIndex; };
    const auto node_of = [&](int32_t place) {
      return options_.gpus_per_node > 0 ? group.members[place].value() / options_.gpus_per_node : 0;
    };
    // How many members each node has, and which of the marked ones.
    absl::flat_hash_map<int32_t, Colour> on_node;
    for (int32_t place = 0; place < group.size(); ++place) {
      on_node[node_of(place)] += Mix(place_of(place));
    }
    for (int32_t place = 0; place < group.size(); ++place) {
      if (slots_[index][place] == kNoIndex) continue;
      rank_colours_[group.members[place].value()] +=
          Mix(slots_[index][place], place_of(place), on_node[node_of(place)]);
    }
    // Dimensions and calibrations know a group by its stride too.
    const GlobalRank stride = group.members[std::min(group.size() - 1, 1)] - group.members[0];
    Colour& colour = group_colours_[index];
    colour = Mix(ColourOf(group.name), ColourOf(group.description), group.fabric, stride.value(),
                 static_cast<bool>(by_position_[index]));
    for (const std::string& name : options_.group_names) {
      colour = Mix(colour, IsCalled(group, name));
    }
  }

  void RefineGroups() {
    for (size_t index = 0; index < slots_.size(); ++index) {
      const std::vector<GlobalRank>& members = workload_.groups[index].members;
      Colour of_members = 0;
      for (size_t place = 0; place < slots_[index].size(); ++place) {
        of_members += Mix(rank_colours_[members[place].value()], slots_[index][place],
                          by_position_[index] ? place : 0);
      }
      group_colours_[index] = Mix(group_colours_[index], of_members);
    }
  }

  std::vector<int32_t> RefineRanks(Numbering& numbering) {
    std::vector<int32_t> of_rank;
    of_rank.reserve(rank_colours_.size());
    for (const RankTrace& trace : workload_.ranks) {
      Colour& colour = rank_colours_[trace.rank.value()];
      for (const Membership& membership : trace.groups) {
        colour = Mix(colour, group_colours_[membership.group]);
      }
      of_rank.push_back(numbering.Of(colour));
    }
    return of_rank;
  }

  JobClasses Classes(std::vector<int32_t> of_rank) {
    JobClasses classes{.of_rank = std::move(of_rank), .by_position = std::move(by_position_)};
    Numbering numbering;
    for (size_t group = 0; group < slots_.size(); ++group) {
      classes.of_group.push_back(slots_[group].empty() ? kNoIndex
                                                       : numbering.Of(group_colours_[group]));
    }
    return classes;
  }

  const Workload& workload_;
  const FoldOptions& options_;
  absl::flat_hash_map<const Program*, KnownProgram> programs_;
  SlotUses uses_;
  // By rank.
  std::vector<Colour> rank_colours_;
  // By group. For each member, the first slot that holds the group, or kNoIndex; empty if all lack
  // one.
  std::vector<std::vector<int32_t>> slots_;
  std::vector<Colour> group_colours_;
  std::vector<bool> by_position_;
};

}  // namespace

const std::vector<SlotUse>& SlotUses::Of(const RankTrace& trace) {
  const size_t slots = trace.groups.size();
  const auto [known, is_new] = known_.try_emplace({trace.program, slots}, slots);
  std::vector<SlotUse>& uses = known->second;
  if (!is_new) return uses;
  for (const Call& call : trace.calls()) {
    SlotUse& use = uses[call.group_slot];
    use.has_uneven_all_to_all |= call.splits_unrecorded;
    for (const Op& op : call.ops) {
      if (IsPointToPoint(op.kind)) use.peers.emplace_back(op.root_or_peer, op.kind);
      if (Info(op.kind).rooted()) use.roots.push_back(op.root_or_peer);
      if (op.splits) {
        (op.kind == Kind::kAllToAll ? use.has_uneven_all_to_all : use.has_uneven_share) = true;
      }
    }
  }
  for (SlotUse& use : uses) {
    KeepDistinct(use.roots);
    KeepDistinct(use.peers);
  }
  return uses;
}

std::vector<int32_t> SlotUses::PlacesOf(const Workload& workload, const RankTrace& trace) {
  const std::vector<SlotUse>& uses = Of(trace);
  std::vector<int32_t> places;
  for (size_t slot = 0; slot < uses.size(); ++slot) {
    const SlotUse& use = uses[slot];
    const bool has_place = use.has_uneven_share || !use.roots.empty() || !use.peers.empty();
    places.push_back(workload.groups[trace.groups[slot].group].size());
    places.push_back(has_place ? trace.groups[slot].own_rank.value() : kNoIndex);
  }
  return places;
}

JobClasses FindClasses(const Workload& workload, const FoldOptions& options) {
  return ClassFinder(workload, options).Find();
}

}  // namespace commreplay
