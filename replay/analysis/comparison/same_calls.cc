#include "replay/analysis/comparison/same_calls.h"

#include <map>
#include <set>
#include <string>
#include <vector>

#include "fmt/ranges.h"
#include "replay/os/stable_hash.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

bool MayHaveSplits(Kind kind) {
  return kind == Kind::kAllToAll || kind == Kind::kAllGather || kind == Kind::kReduceScatter;
}

std::string ShortDigest(const std::string& text) {
  return fmt::format("{:08x}", StableHash(text) >> 32);
}

// "sum", or "3 avg and 2 sum".
std::string DescribeReduceOps(const std::multiset<std::string>& ops) {
  if (*ops.begin() == *ops.rbegin()) return *ops.begin();
  std::vector<std::string> parts;
  for (auto op = ops.begin(); op != ops.end(); op = ops.upper_bound(*op)) {
    parts.push_back(fmt::format("{} {}", ops.count(*op), *op));
  }
  return fmt::format("{}", fmt::join(parts, " and "));
}

std::string DescribeSplits(const std::multiset<std::string>& splits) {
  if (splits.count(kEvenSplits) == splits.size()) return kEvenSplits;
  return fmt::format("uneven ({})", ShortDigest(fmt::format("{}", fmt::join(splits, " "))));
}

}  // namespace

void AddCallArguments(const Result& result, StoredLaunch& launch) {
  std::map<std::string, std::multiset<std::string>> reduce_ops;
  std::map<std::string, std::multiset<std::string>> splits;
  for (const CallResult& call : result.calls) {
    const CallClass& of = call.call_class;
    if (!Info(of.kind).reduces && !MayHaveSplits(of.kind)) continue;
    if (!call.splits) {
      launch.lacks_arguments = true;
      continue;
    }
    const std::string calls =
        fmt::format("{} with {} bytes of {} in group {}", Name(of.kind), of.size.value(),
                    Name(call.type), result.groups[of.group].name);
    if (call.reduce_op) reduce_ops[calls].emplace(Name(*call.reduce_op));
    if (MayHaveSplits(of.kind)) splits[calls].insert(*call.splits);
  }
  for (const auto& [calls, ops] : reduce_ops) {
    launch.arguments["reduce op of " + calls] = DescribeReduceOps(ops);
  }
  for (const auto& [calls, each] : splits) {
    launch.arguments["splits of " + calls] = DescribeSplits(each);
  }
  // The first release's results have these sums too.
  for (const AllToAllMatrix& matrix : result.all_to_all) {
    const Group& group = result.groups[matrix.group];
    launch.arguments[fmt::format("splits of the all-to-alls in group {} with rank {}, summed",
                                 group.name, group.members.front())] =
        "digest " + ShortDigest(fmt::format("{}", matrix.bytes));
  }
}

absl::Status CheckSameCallArguments(std::span<const StoredLaunch> baseline,
                                    std::span<const StoredLaunch> candidate, Notes& notes) {
  std::map<std::string, const StoredLaunch*> first_to_say;
  std::set<std::string> silent;
  for (const std::span<const StoredLaunch> side : {baseline, candidate}) {
    for (const StoredLaunch& launch : side) {
      if (launch.lacks_arguments) silent.insert(launch.path);
      for (const auto& [name, value] : launch.arguments) {
        const StoredLaunch& first = *first_to_say.emplace(name, &launch).first->second;
        if (first.arguments.at(name) == value) continue;
        return InputError(
            "{} and {} are of different workloads ({}: {} against {}), so their times cannot be "
            "compared; run the same trace, with the same --reduce-op and transforms, on both sides",
            first.path, launch.path, Printable(name), first.arguments.at(name), value);
      }
    }
  }
  if (silent.empty()) return absl::OkStatus();
  AddNote(notes, NoteCode::kCallsNotCompared,
          fmt::format("The reduce ops and the splits of single calls were not compared for {}{}, "
                      "since the release of commreplay that ran there did not store them.",
                      *silent.begin(),
                      silent.size() == 1 ? "" : fmt::format(" and {} more", silent.size() - 1)));
  return absl::OkStatus();
}

}  // namespace commreplay
