#include "tests/support/random_job.h"

#include <memory>
#include <random>

#include "trace_schema/model/shares.h"

namespace commreplay {
namespace {

// One call, as all members of its groups make it.
struct Recipe {
  Kind kind = Kind::kBarrier;
  int32_t slot = 0;
  int64_t count = 0;
  int32_t root = 0;
  bool uneven = false;
  bool waited = false;
};

// Made up, but the same on both members.
int64_t UnevenShare(const Recipe& recipe, int from, int to) {
  return (recipe.count * (from + 2) + 7 * to) % 23;
}

Ops OpsOf(const Recipe& recipe, int own, int size) {
  if (IsPointToPoint(recipe.kind) && !recipe.uneven) {
    return {Send((own + 1) % size, recipe.count), Recv((own + size - 1) % size, recipe.count)};
  }
  if (IsPointToPoint(recipe.kind)) {
    if (size == 1 || own > 1) return {};
    return {own == 0 ? Send(1, recipe.count) : Recv(0, recipe.count)};
  }
  if (recipe.kind == Kind::kBarrier) return {Op()};
  std::vector<int64_t> sent;
  std::vector<int64_t> received;
  for (int other = 0; other < size; ++other) {
    sent.push_back(recipe.uneven ? UnevenShare(recipe, own, other) : recipe.count);
    received.push_back(recipe.uneven ? UnevenShare(recipe, other, own) : recipe.count);
  }
  if (recipe.kind == Kind::kAllToAll) return {AllToAll(sent, received)};
  Op op = Collective(recipe.kind, recipe.count, recipe.root % size);
  if (recipe.kind == Kind::kAllGather && recipe.uneven) {
    Shares shares;
    for (int other = 0; other < size; ++other) shares.emplace_back(UnevenShare(recipe, other, 0));
    op.input = shares[own];
    op.output = Sum(shares);
    op.splits = std::make_shared<const Splits>(Splits{.output = shares});
  }
  return {op};
}

void Write(const Recipe& recipe, int64_t step, std::optional<int64_t> time, RankWriter& rank) {
  const std::vector<GlobalRank>& members = rank.record.groups[recipe.slot].members;
  const auto own = static_cast<int>(std::ranges::find(members, rank.record.rank) - members.begin());
  const Ops ops = OpsOf(recipe, own, static_cast<int>(members.size()));
  if (ops.empty()) return;
  RecordedCall& call =
      time ? rank.Timed(ops, *time + 10, Us(*time + 15, *time + 50), 20 + recipe.slot, recipe.slot)
           : rank.Async(ops, recipe.slot);
  call.step_number = step;
  call.synchronous = recipe.waited;
  if (time) rank.Kernel(*time + 20, Us(*time + 55, *time + 90));
}

}  // namespace

std::vector<RankWriter> RandomJob(uint32_t seed, RandomJobShape shape) {
  std::mt19937 random(seed);
  const auto below = [&](uint32_t limit) { return static_cast<int32_t>(random() % limit); };
  const int32_t width = 1 + below(4);
  const int32_t height = 1 + below(3);
  const bool timed = below(2) == 0;
  std::vector<RankWriter> ranks =
      Writers(width * height, below(4) == 0 ? Fabric::kHost : Fabric::kDevice);
  for (int32_t rank = 0; rank < width * height; ++rank) {
    std::vector<int32_t> row;
    std::vector<int32_t> column;
    for (int32_t x = 0; x < width; ++x) row.push_back(rank / width * width + x);
    for (int32_t y = 0; y < height; ++y) column.push_back(y * width + rank % width);
    ranks[rank].AddGroup("row", row);
    ranks[rank].AddGroup("column", column);
  }
  constexpr int64_t kCallsInAStep = 4;
  for (int64_t index = 0; index < 3 * kCallsInAStep; ++index) {
    const int64_t step = 1 + index / kCallsInAStep;
    const bool opens_step = index % kCallsInAStep == 0;
    const Recipe recipe{opens_step ? Kind::kAllReduce : static_cast<Kind>(below(kKindCount)),
                        below(3),
                        below(40),
                        below(12),
                        shape.asymmetric && below(3) == 0,
                        below(2) == 0};
    for (RankWriter& rank : ranks) {
      if (timed && opens_step) rank.Step(step, Us(100 * index, 100 * (index + kCallsInAStep)));
      Write(recipe, step, timed ? std::optional(100 * index) : std::nullopt, rank);
    }
  }
  return ranks;
}

}  // namespace commreplay
