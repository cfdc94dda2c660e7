#include "replay/analysis/call_arguments.h"

#include <algorithm>
#include <functional>
#include <string>

#include "fmt/ranges.h"
#include "replay/os/stable_hash.h"

namespace commreplay {

void CallArguments::Fill(const Workload& workload, std::span<const CallRef> members,
                         CallResult& call) {
  std::string uneven;
  for (const CallRef member : members) {
    for (const Op& op : CallAt(workload, member).ops) {
      if (Info(op.kind).reduces && !call.reduce_op) call.reduce_op = op.reduce_op;
      if (!op.splits) continue;
      const uint64_t input = DigestOfShares(op.splits->input);
      const uint64_t output = DigestOfShares(op.splits->output);
      if (input != 0 || output != 0) uneven += fmt::format("{} {} {};", member.rank, input, output);
    }
  }
  call.splits = uneven.empty() ? kEvenSplits : fmt::format("{:016x}", StableHash(uneven));
}

uint64_t CallArguments::DigestOfShares(const std::vector<Elements>& shares) {
  const auto [known, is_new] = digests_.try_emplace(&shares, 0);
  if (is_new && std::ranges::adjacent_find(shares, std::not_equal_to()) != shares.end()) {
    known->second = StableHash(fmt::format("{}", fmt::join(shares, ",")));
  }
  return known->second;
}

}  // namespace commreplay
