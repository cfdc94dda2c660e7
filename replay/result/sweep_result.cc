#include "replay/result/sweep_result.h"

#include <algorithm>

namespace commreplay {

bool SweptCall::has_root() const {
  return Info(kind).rooted() || pattern == Pattern::kIncast || pattern == Pattern::kMulticast;
}

std::string_view Name(SweptCall call) {
  switch (call.pattern) {
    case Pattern::kRing:
      return "sendrecv";
    case Pattern::kIncast:
      return "incast";
    case Pattern::kMulticast:
      return "multicast";
    case Pattern::kPairs:
      break;
  }
  return Name(call.kind);
}

void MapFields(Codec& json, Series& series) {
  SweptCall& call = series.call;
  json("collective", call.kind);
  std::string pattern(Name(call));
  json.NullUnless(call.kind == Kind::kSend, "pattern", pattern);
  if (json.reading() && call.kind == Kind::kSend) {
    call.pattern = Pattern::kPairs;
    for (const Pattern other : {Pattern::kRing, Pattern::kIncast, Pattern::kMulticast}) {
      if (pattern == Name(SweptCall{call.kind, other})) call.pattern = other;
    }
    json.Require(pattern == Name(call), "pattern");
  }
  json.NullUnless(call.kind != Kind::kBarrier, "dtype", series.type);
  json.NullUnless(Info(call.kind).reduces, "op", series.reduce_op);
  json.NullUnless(call.has_root(), "root", series.root);
}

std::optional<Kind> SweepResult::OnlyKind() const {
  std::optional<Kind> only;
  for (const RowResult& each : rows) {
    if (only && only != each.row.series.call.kind) return std::nullopt;
    only = each.row.series.call.kind;
  }
  return only;
}

void MapRowsAndRanks(Codec& json, SweepResult& result) {
  json("rows", result.rows, [&](Codec& entry, RowResult& row) {
    MapFields(entry, row);
    const size_t samples = row.samples_us.size();
    entry.Require(samples > 0 && samples == result.rows.front().samples_us.size(), "samples_us");
  });
  json("ranks", result.ranks, [&](Codec& entry, RankEnvironment& rank) {
    entry.Derived("rank", &rank - result.ranks.data());
    MapFields(entry, rank);
  });
  if (!json.reading()) return;
  json.Require(!result.rows.empty(), "rows");
  json.Require(std::ssize(result.ranks) == result.settings.world_size, "world_size");
  json.Require(!result.groups.empty() && FitInWorld(result.groups, result.ranks.size()), "groups");
  result.settings.parallel_groups = std::max(static_cast<int32_t>(result.groups.size()), 1);
}

}  // namespace commreplay
