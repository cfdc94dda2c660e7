#include "tests/support/random_job.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "tests/support/call_recipe.h"
#include "tests/support/dice.h"

namespace commreplay {
namespace {

using Members = std::vector<int32_t>;

// Groups of one name that share no rank, and make the same calls.
struct Family {
  std::string name;
  Fabric fabric = Fabric::kDevice;
  std::vector<Members> groups;
};

// What all ranks go through, one turn for each call.
struct Script {
  int32_t world_size = 0;
  bool timed = false;
  bool varied = false;
  bool shows_batches = true;
  bool has_sequences = false;
  // 0 for a job that marks no steps.
  int64_t turns_in_a_step = 4;
  int64_t turn_us = 100;
  // The first is the world.
  std::vector<Family> families;
  std::vector<CallRecipe> calls;
};

Script Mesh(int32_t width, int32_t height, Dice& dice) {
  Script script{.world_size = width * height, .timed = dice.OneIn(2)};
  const Fabric fabric = dice.OneIn(4) ? Fabric::kHost : Fabric::kDevice;
  script.families = {{"0", fabric, std::vector<Members>(1)},
                     {"row", fabric, std::vector<Members>(height)},
                     {"column", fabric, std::vector<Members>(width)}};
  for (int32_t rank = 0; rank < script.world_size; ++rank) {
    script.families[0].groups[0].push_back(rank);
    script.families[1].groups[rank / width].push_back(rank);
    script.families[2].groups[rank % width].push_back(rank);
  }
  return script;
}

Script PlainScript(Dice& dice, bool asymmetric) {
  const int32_t width = 1 + dice.Below(4);
  const int32_t height = 1 + dice.Below(3);
  Script script = Mesh(width, height, dice);
  for (int64_t turn = 0; turn < 3 * script.turns_in_a_step; ++turn) {
    const bool opens_step = turn % script.turns_in_a_step == 0;
    const Kind kind = opens_step ? Kind::kAllReduce : static_cast<Kind>(dice.Below(kKindCount));
    const int32_t family = dice.Below(3);
    OpRecipe op{.kind = kind,
                .count = dice.Below(kSmallCountLimit),
                .root = dice.Below(12),
                .uneven = asymmetric && dice.OneIn(3) && kind != Kind::kReduceScatter};
    if (IsPointToPoint(kind)) op.root = 0;
    script.calls.push_back({{op}, family, dice.OneIn(2)});
  }
  return script;
}

// Of at least two ranks where the job has them, in any order.
void AddRandomGroup(std::string name, Fabric fabric, Script& script, Dice& dice) {
  Members members = script.families[0].groups[0];
  dice.Shuffle(members);
  members.resize(std::min(script.world_size, 2 + dice.Below(script.world_size)));
  if (dice.OneIn(2)) std::ranges::sort(members);
  script.families.push_back({std::move(name), fabric, {members}});
}

// Two calls that deadlock if one rank swaps them.
void InsertPair(const CallRecipe& first, const CallRecipe& second, Script& script, Dice& dice) {
  script.calls.insert(script.calls.begin() + dice.Below(script.calls.size() + 1), {first, second});
}

Script VariedScript(Dice& dice) {
  const auto [width, height] = dice.OneOf<std::pair<int32_t, int32_t>>({{1, 1},
                                                                        {2, 1},
                                                                        {2, 1},
                                                                        {1, 2},
                                                                        {3, 1},
                                                                        {3, 1},
                                                                        {1, 3},
                                                                        {2, 2},
                                                                        {2, 2},
                                                                        {5, 1},
                                                                        {3, 2},
                                                                        {7, 1}});
  Script script = Mesh(width, height, dice);
  script.varied = true;
  script.shows_batches = !dice.OneIn(5);
  script.has_sequences = dice.OneIn(2);
  script.turns_in_a_step = dice.OneOf({0, 3, 7, 12});
  script.turn_us = dice.OneOf({100, 100, 100, 1500});
  const Fabric fabric = script.families[0].fabric;
  constexpr int32_t kSome = 3;
  AddRandomGroup("some", fabric, script, dice);
  AddRandomGroup("others", fabric, script, dice);
  if (fabric == Fabric::kDevice && dice.OneIn(3)) {
    AddRandomGroup("cpu", Fabric::kHost, script, dice);
    script.families.push_back({"0", Fabric::kHost, script.families[0].groups});
  }
  for (int left = 4 + dice.Below(28); left > 0; --left) {
    const int32_t family = dice.Below(script.families.size());
    const bool has_tags = script.families[family].fabric == Fabric::kHost;
    script.calls.push_back({RandomOps(dice, has_tags), family, dice.OneIn(3)});
  }
  const auto all_reduce = [](int64_t count, int32_t family) {
    return CallRecipe{{{.kind = Kind::kAllReduce, .count = count}}, family, true};
  };
  const auto message = [](int32_t sender, int32_t distance) {
    return CallRecipe{{{Kind::kSend, 5, sender, true, distance}}, 0, true};
  };
  InsertPair(all_reduce(3, kSome), all_reduce(3, 0), script, dice);
  InsertPair(message(0, 1), message(1, script.world_size - 1), script, dice);
  script.calls.insert(script.calls.begin(), all_reduce(kSmallCountLimit, 0));
  script.calls.push_back(all_reduce(kSmallCountLimit + 1, 0));
  return script;
}

// Writes one rank's part of a script. In a varied job the rank makes choices of its own.
class Performer {
 public:
  Performer(const Script& script, int32_t rank, Dice& dice)
      : script_(script), dice_(dice), writer_(rank, script.world_size) {
    writer_.record.groups.clear();
    for (const Family& family : script.families) {
      Seat& seat = seats_.emplace_back();
      for (const Members& members : family.groups) {
        const auto own = std::ranges::find(members, rank);
        if (own == members.end()) continue;
        seat = {static_cast<int32_t>(writer_.record.groups.size()),
                static_cast<int>(own - members.begin()), static_cast<int>(members.size())};
        writer_.record.groups.push_back(
            {.name = family.name, .members = Ranks(members), .fabric = family.fabric});
      }
    }
  }

  RankWriter Perform() && {
    const int64_t in_a_step = script_.turns_in_a_step;
    for (; turn_ < std::ssize(script_.calls); ++turn_) {
      if (script_.timed && in_a_step != 0 && turn_ % in_a_step == 0) {
        writer_.Step(*step(), Us(now(), now() + in_a_step * script_.turn_us));
      }
      TakeTurn(script_.calls[turn_]);
    }
    return std::move(writer_);
  }

 private:
  // The rank's place in one family.
  struct Seat {
    int32_t slot = kNoIndex;
    int own = 0;
    int size = 0;
    int64_t collectives = 0;
  };

  static constexpr int64_t kComputeStream = 7;
  static constexpr int64_t kFirstCallStream = 20;

  int64_t now() const { return turn_ * script_.turn_us; }
  std::optional<int64_t> step() const {
    if (script_.turns_in_a_step == 0) return std::nullopt;
    return 1 + turn_ / script_.turns_in_a_step;
  }
  bool Varies(uint32_t one_in) { return script_.varied && dice_.OneIn(one_in); }

  void TakeTurn(const CallRecipe& recipe) {
    Seat& seat = seats_[recipe.family];
    if (seat.slot == kNoIndex) return;
    Ops ops = OpsOf(recipe, seat.own, seat.size);
    if (ops.empty()) return;
    for (Op& op : ops) VaryBuffers(op);
    if (!IsPointToPoint(ops.front().kind)) {
      RecordedCall& call = Issue(std::move(ops), recipe, recipe.waited);
      if (script_.has_sequences) call.sequence = ++seat.collectives;
    } else if (script_.shows_batches) {
      RecordedCall& call = Issue(std::move(ops), recipe, recipe.waited);
      if (Varies(4)) call.batching = Batching::kBatched;
    } else {
      IssueOneByOne(std::move(ops), recipe);
    }
    if (script_.timed) Compute();
  }

  void VaryBuffers(Op& op) {
    if (op.kind == Kind::kBarrier) return;
    const int64_t width = ElementSize(op.type).value();
    if (Varies(4)) op.input_misalignment = width * dice_.Below(256 / width);
    if (Varies(4)) op.output_misalignment = width * dice_.Below(256 / width);
    if (Varies(8)) op.in_place = false;
  }

  // A batch as a format without batches shows it. Its sends come first, and hold nothing up.
  void IssueOneByOne(Ops ops, const CallRecipe& recipe) {
    const GroupRank own(seats_[recipe.family].own);
    ops.erase(std::ranges::remove(ops, own, &Op::root_or_peer).begin(), ops.end());
    std::ranges::stable_sort(ops, {}, &Op::kind);
    for (int64_t index = 0; index < std::ssize(ops); ++index) {
      const bool waited = recipe.waited && index + 1 == std::ssize(ops);
      Issue({ops[index]}, recipe, waited, index).batching = Batching::kUnrecorded;
    }
  }

  RecordedCall& Issue(Ops ops, const CallRecipe& recipe, bool waited, int64_t delay = 0) {
    RecordedCall& call = writer_.Async(std::move(ops), seats_[recipe.family].slot);
    call.issue = MarkAt(now() + 9 + delay);
    call.step_number = step();
    call.synchronous = waited;
    const int64_t waiting_turn = Varies(2) ? turn_ + 1 + dice_.Below(4) : turn_;
    if (!waited && waiting_turn > turn_ && waiting_turn < std::ssize(script_.calls)) {
      (dice_.OneIn(2) ? call.wait : call.first_use) = MarkAt(waiting_turn * script_.turn_us);
    }
    if (!script_.timed) return call;
    const bool on_device = script_.families[recipe.family].fabric == Fabric::kDevice;
    call.stream = kFirstCallStream + (Varies(4) ? dice_.Below(3) : recipe.family);
    if (on_device && Varies(8)) call.stream = kComputeStream;
    const int64_t end = now() + (!waited && Varies(4) ? 5 * script_.turn_us / 2 : 50);
    call.work = Occupy(*call.stream, std::max(now() + 15 + delay, caller_free_), end);
    if (waited) caller_free_ = stream_free_[*call.stream];
    return call;
  }

  void Compute() {
    if (Varies(4)) return;
    const int64_t stream = kComputeStream + Varies(5);
    if (Varies(5)) {
      writer_.record.timeline->stream_waits.push_back(
          {Us(now() + 18), stream, kFirstCallStream + dice_.Below(3), Us(now() + 17)});
    }
    const int64_t end = now() + script_.turn_us - 10;
    writer_.Kernel(now() + 20, Occupy(stream, std::max(now() + 55, caller_free_), end), stream);
    caller_free_ = stream_free_[stream];
    if (Varies(6)) {
      writer_.SyncHost(Us(now() + 30, end + 5),
                       dice_.OneOf({HostSync::Scope::kStream, HostSync::Scope::kDevice}));
    }
  }

  // The span of work that would run from `start` to `end` if its stream were free.
  TimeSpan Occupy(int64_t stream, int64_t start, int64_t end) {
    start = std::max(start, stream_free_[stream]);
    stream_free_[stream] = std::max(start + 1, end);
    return Us(start, stream_free_[stream]);
  }

  Mark MarkAt(int64_t micros) {
    return script_.timed ? writer_.MarkAt(micros) : Mark{.position = micros};
  }

  const Script& script_;
  Dice& dice_;
  RankWriter writer_;
  std::vector<Seat> seats_;
  int64_t turn_ = 0;
  std::map<int64_t, int64_t> stream_free_;
  // When the work that a new call follows is over.
  int64_t caller_free_ = 0;
};

}  // namespace

std::vector<RankWriter> RandomJob(uint32_t seed, RandomJobShape shape) {
  Dice dice(seed);
  const Script script = shape.varied ? VariedScript(dice) : PlainScript(dice, shape.asymmetric);
  std::vector<RankWriter> ranks;
  for (int32_t rank = 0; rank < script.world_size; ++rank) {
    ranks.push_back(Performer(script, rank, dice).Perform());
  }
  return ranks;
}

}  // namespace commreplay
