#include "tests/support/jobs.h"

#include <algorithm>
#include <utility>

#include "trace_schema/link/link.h"
#include "trace_schema/model/shares.h"
#include "trace_schema/model/status.h"

namespace commreplay {

std::vector<GlobalRank> Ranks(const std::vector<int32_t>& ranks) {
  return std::vector<GlobalRank>(ranks.begin(), ranks.end());
}

Op Collective(Kind kind, int64_t count, int32_t root) {
  Op op{.kind = kind, .type = DataType::kFloat32, .root_or_peer = GroupRank(root)};
  (Info(kind).input == Extent::kShare || kind == Kind::kAllToAll ? op.input : op.output) =
      Elements(count);
  return op;
}

Op AllReduce(int64_t count) {
  Op op = Collective(Kind::kAllReduce, count);
  op.in_place = true;
  return op;
}

Op AllToAll(const std::vector<int64_t>& sent, const std::vector<int64_t>& received) {
  Op op = Collective(Kind::kAllToAll, 0);
  SetAllToAllShares(op, Shares(sent.begin(), sent.end()), Shares(received.begin(), received.end()));
  return op;
}

Op Send(int32_t peer, int64_t count, int32_t tag) {
  Op op = Collective(Kind::kSend, count, peer);
  op.tag = tag;
  return op;
}

Op Recv(int32_t peer, int64_t count, int32_t tag) {
  Op op = Collective(Kind::kRecv, count, peer);
  op.tag = tag;
  return op;
}

RankWriter::RankWriter(int32_t rank, int32_t world_size, Fabric fabric)
    : record{.rank = GlobalRank(rank),
             .world_size = world_size,
             .source = fmt::format("rank-{}.json", rank),
             .groups = {{.name = "0", .members = FirstRanks(world_size), .fabric = fabric}}} {}

int32_t RankWriter::AddGroup(std::string name, const std::vector<int32_t>& members) {
  record.groups.push_back(
      {.name = std::move(name), .members = Ranks(members), .fabric = record.groups[0].fabric});
  return static_cast<int32_t>(record.groups.size()) - 1;
}

RecordedCall& RankWriter::Async(Ops ops, int32_t slot) {
  const Batching batching =
      ops.size() > 1 && IsPointToPoint(ops.front().kind) ? Batching::kBatched : Batching::kAlone;
  return record.calls.emplace_back(RecordedCall{
      .ops = std::move(ops), .group = slot, .batching = batching, .issue = {++position_}});
}

RecordedCall& RankWriter::Sync(Ops ops, int32_t slot) {
  RecordedCall& call = Async(std::move(ops), slot);
  call.synchronous = true;
  return call;
}

RecordedCall& RankWriter::Timed(Ops ops, int64_t issued, TimeSpan work, int64_t stream,
                                int32_t slot) {
  RecordedCall& call = Async(std::move(ops), slot);
  call.issue = MarkAt(issued - 1);
  call.work = work;
  call.stream = stream;
  return call;
}

Mark RankWriter::MarkAt(int64_t micros) {
  TimelineUpTo(Us(micros + 1));
  return {.position = micros, .time = Us(micros, micros + 1)};
}

void RankWriter::Kernel(int64_t launched, TimeSpan span, int64_t stream) {
  TimelineUpTo(Us(launched))
      .device_ops.push_back({.span = span, .stream = stream, .launch = Us(launched, launched)});
}

void RankWriter::SyncHost(TimeSpan span, HostSync::Scope scope) {
  TimelineUpTo(span.end).host_syncs.push_back({.span = span, .scope = scope});
}

void RankWriter::Step(int64_t number, TimeSpan span) {
  TimelineUpTo(span.end).steps.push_back({number, span});
}

Timeline& RankWriter::TimelineUpTo(Nanos end) {
  if (!record.timeline) record.timeline.emplace();
  record.timeline->host_extent.end = std::max(record.timeline->host_extent.end, end);
  return *record.timeline;
}

std::vector<RankWriter> Writers(int32_t world_size, Fabric fabric) {
  std::vector<RankWriter> writers;
  for (int32_t rank = 0; rank < world_size; ++rank) writers.emplace_back(rank, world_size, fabric);
  return writers;
}

absl::StatusOr<Workload> Linked(const std::vector<RankWriter>& writers) {
  std::vector<UnlinkedRank> ranks;
  for (const RankWriter& writer : writers) {
    CR_ASSIGN_OR_RETURN(ranks.emplace_back(), BuildUnlinkedRank(writer.record));
  }
  return Link(std::move(ranks), {});
}

absl::StatusOr<CheckedJob> Checked(const std::vector<RankWriter>& writers,
                                   const TrimOptions& options) {
  CR_ASSIGN_OR_RETURN(Workload workload, Linked(writers));
  CR_ASSIGN_OR_RETURN(workload, Reconcile(std::move(workload), options));
  return CheckJob(std::move(workload));
}

std::string Refusal(const std::vector<RankWriter>& writers) {
  return Message(Checked(writers).status());
}

std::string NotesText(const Notes& notes) {
  std::string text;
  for (const Note& note : notes) text += note.message + "\n";
  return text;
}

}  // namespace commreplay
