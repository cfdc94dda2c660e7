#include "trace_schema/model/shares.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <tuple>
#include <utility>

namespace commreplay {

Shares Apportion(Elements total, std::span<const Elements> weights) {
  const Elements all_weights = Sum(weights);
  if (all_weights == Elements(0)) return EqualShares(total, static_cast<int>(weights.size()));
  // Rounding the running total keeps the sum exact, and each part within one of its due.
  __extension__ using Wide = __int128;
  Shares parts;
  Elements weight_so_far(0);
  Elements given(0);
  for (const Elements weight : weights) {
    weight_so_far += weight;
    const Elements due(
        static_cast<int64_t>(Wide{total.value()} * weight_so_far.value() / all_weights.value()));
    parts.push_back(due - std::exchange(given, due));
  }
  return parts;
}

Shares EqualShares(Elements total, int count) {
  Shares parts(count, total / count);
  for (int64_t index = 0; index < total.value() % count; ++index) parts[index] += Elements(1);
  return parts;
}

Elements Sum(std::span<const Elements> shares) {
  return std::accumulate(shares.begin(), shares.end(), Elements(0));
}

void SetAllToAllShares(Op& op, Shares input, Shares output) {
  op.input = Sum(input);
  op.output = Sum(output);
  for (Shares* side : {&input, &output}) {
    if (std::ranges::adjacent_find(*side, std::not_equal_to()) == side->end()) side->clear();
  }
  op.splits = input.empty() && output.empty()
                  ? nullptr
                  : std::make_shared<const Splits>(Splits{std::move(input), std::move(output)});
}

void SplitsPool::Share(Op& op) {
  if (op.splits) op.splits = *known_.insert(op.splits).first;
}

bool SplitsPool::ByShares::operator()(const std::shared_ptr<const Splits>& a,
                                      const std::shared_ptr<const Splits>& b) const {
  return std::tie(a->input, a->output) < std::tie(b->input, b->output);
}

}  // namespace commreplay
