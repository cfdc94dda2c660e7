#ifndef COMMREPLAY_TRACE_SCHEMA_MODEL_SHARES_H_
#define COMMREPLAY_TRACE_SCHEMA_MODEL_SHARES_H_

#include <memory>
#include <set>
#include <span>
#include <vector>

#include "trace_schema/model/op.h"

namespace commreplay {

using Shares = std::vector<Elements>;

// `total` in whole parts proportional to `weights`, or as equal as can be if those are all 0.
Shares Apportion(Elements total, std::span<const Elements> weights);
Shares EqualShares(Elements total, int count);

Elements Sum(std::span<const Elements> shares);

// Gives an all_to_all these shares and their totals. Even sides get no splits.
void SetAllToAllShares(Op& op, Shares input, Shares output);

// Keeps one copy of equal splits, which are as long as their group and repeat in every layer.
class SplitsPool {
 public:
  void Share(Op& op);

 private:
  struct ByShares {
    bool operator()(const std::shared_ptr<const Splits>& a,
                    const std::shared_ptr<const Splits>& b) const;
  };

  std::set<std::shared_ptr<const Splits>, ByShares> known_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_MODEL_SHARES_H_
