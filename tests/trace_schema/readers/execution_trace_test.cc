#include "tests/support/files.h"
#include "tests/support/notes.h"
#include "tests/trace_schema/readers/trace_writers.h"

namespace commreplay {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// The position of the node with this id.
int64_t At(int64_t id) { return 2 * id; }

std::string ErrorOf(const TraceWriter& trace) {
  const absl::Status status = ReadFolder({{"rank-0.json", trace.Json()}}).status();
  EXPECT_TRUE(IsInputError(status)) << status;
  EXPECT_THAT(Message(status), HasSubstr("rank-0.json"));
  return Message(status);
}

Record PeerRecord(std::string name, int sequence, int peer) {
  return {.name = std::move(name),
          .sequence = sequence,
          .rank = peer,
          .input = {List({Floats(5, 3)})},
          .output = {List({Floats(5, 3)})},
          .point_to_point = true};
}

TEST(ExecutionTrace, TellsEveryRecordLayoutByItsValues) {
  const Value tensor = List({Floats(5, 8)});
  const Value name = Text("allreduce");
  const Value group = List({Text("7"), Text("tp")});
  const Values layouts[] = {
      {tensor, 9, int64_t{94428220485728}, 1, name, "[]", "[]"},
      {tensor, 9, 82149104, 1, name, "[]", "[]", 2},
      {tensor, 9, 3, 1, name, "[]", "[]", 2, 4, 2},
      {tensor, 9, group, 1, name, "[]", "[]", 2, 4, 2},
      {tensor, "[9, false]", group, 1, name, "[]", "[]", 2, 4, 2},
      {tensor, "[9, false]", group, 1, name, "[]", "[]", 2, 4, 2, "false"},
      {tensor, "[9, false]", group, 1, name, "[]", "[]", 2, 4, 2, "false", Text("later")},
  };
  for (size_t i = 0; i < std::size(layouts); ++i) {
    SCOPED_TRACE(i);
    const RankRecord record =
        ReadOne(TraceWriter().Add("record_param_comms", layouts[i], {tensor}).Json());
    ASSERT_EQ(Sketch(record), "all_reduce 8>8");
    EXPECT_EQ(record.calls[0].sequence, 9);
    EXPECT_EQ(record.calls[0].synchronous, i >= 5);
    EXPECT_EQ(record.groups[0].size, i == 0 ? std::nullopt : std::optional(2));
    EXPECT_EQ(record.groups[0].name, i >= 3 ? "7" : "");
    EXPECT_EQ(record.rank, GlobalRank(i >= 2 ? 6 : 1));
  }
}

TEST(ExecutionTrace, ReadsEveryCollective) {
  const Value share = List({Floats(1, 4)});
  const Value all = List({List({Floats(2, 4), Floats(3, 4)})});
  const Value pair = List({Floats(4, 2), Floats(5, 3)});
  const Value pairs = List({Floats(6, 4), Floats(7, 6)});
  const std::pair<Record, const char*> cases[] = {
      {{"allreduce_coalesced", 1, 0, {pair}, {pair}}, "all_reduce 2>2, all_reduce 3>3"},
      {{"broadcast", 1, 1, {share}, {share}}, "broadcast 4>4 @1"},
      {{"reduce", 1, 1, {share}, {share}}, "reduce 4>4 @1"},
      {{"all_gather", 1, 0, {share}, {all}}, "all_gather 4>8"},
      {{"_allgather_base", 1, 0, {Floats(1, 4)}, {Floats(2, 8)}}, "all_gather 4>8"},
      {{"allgather_into_tensor_coalesced", 1, 0, {pair}, {pairs}},
       "all_gather 2>4, all_gather 3>6"},
      {{"reduce_scatter", 1, 0, {all}, {share}}, "reduce_scatter 8>4"},
      {{"_reduce_scatter_base", 1, 0, {Floats(2, 8)}, {Floats(1, 4)}}, "reduce_scatter 8>4"},
      {{"reduce_scatter_tensor_coalesced", 1, 0, {pairs}, {pair}},
       "reduce_scatter 4>2, reduce_scatter 6>3"},
      {{"all_to_all", 1, 0, {Floats(1, 8)}, {Floats(2, 8)}}, "all_to_all 8>8"},
      {{"gather", 1, 0, {share}, {all}}, "gather 4>8 @0"},
      {{"gather", 1, 1, {share}, {"[]"}}, "gather 4>0 @1"},
      {{"gather_single", 1, 1, {Floats(1, 4)}, {Floats(2, 8)}}, "gather 4>0 @1"},
      {{"scatter", 1, 0, {all}, {share}}, "scatter 8>4 @0"},
      {{"scatter", 1, 1, {"[]"}, {share}}, "scatter 0>4 @1"},
      {PeerRecord("send", 1, 1), "send 3>0 @1"},
      {PeerRecord("recv", 1, 1), "recv 0>3 @1"},
  };
  for (const auto& [call, expected] : cases) {
    const RankRecord record = ReadOne(TraceWriter().Add(Record{"barrier", 0}).Add(call).Json());
    EXPECT_EQ(Sketch(record), std::string("barrier 0>0; ") + expected);
  }
}

TEST(ExecutionTrace, CountsACallOnceWhateverLayersRecordIt) {
  const Value tensor = Floats(5, 8);
  TraceWriter trace;
  trace.Add("_c10d_functional::all_reduce", {tensor, Text("max"), Text("0")}, {tensor})
      .Add("c10d::allreduce_", {List({tensor}), kObject, kObject, "true", -1})
      .Add(Record{"init", 0})
      .AllReduce(1, tensor)
      .Add("nccl:all_reduce", {tensor})
      .Add("_c10d_functional::wait_tensor", {tensor})
      .Add(Record{"wait", 1})
      .Add(Record{"barrier", 2})
      .AllReduce(2, Floats(6, 1))
      .Add("nccl:all_reduce", {Floats(6, 1)})
      .AllReduce(3, tensor);
  const RankRecord record = ReadOne(trace.Json());
  ASSERT_EQ(Sketch(record), "all_reduce 8>8; barrier 0>0; all_reduce 8>8");
  EXPECT_EQ(record.calls[0].ops[0].reduce_op, ReduceOp::kMax);
  EXPECT_FALSE(record.calls[0].ops[0].reduce_op_assumed);
  EXPECT_TRUE(record.calls[2].ops[0].reduce_op_assumed);
  EXPECT_EQ(record.calls[0].issue.position, At(1));
  EXPECT_EQ(record.calls[0].wait->position, At(6));
}

TEST(ExecutionTrace, TakesAnOldRootFromTheOperator) {
  const Value tensor = List({Floats(5, 8)});
  const Values old_record = {tensor, 1, 555, 3, Text("broadcast"), "[]", "[]"};
  TraceWriter trace;
  trace.Add("c10d::broadcast_", {tensor, kObject, 2, 0, -1})
      .Add("record_param_comms", old_record)
      .Add("record_param_comms", old_record);
  EXPECT_EQ(Sketch(ReadOne(trace.Json())), "broadcast 8>8 @2; broadcast 8>8 @-1");
}

TEST(ExecutionTrace, TurnsSplitsIntoElements) {
  TraceWriter trace;
  trace.Add(Record{"all_to_allv", 1, 0, {Floats(1, 64)}, {Floats(2, 32)}, "[1, 3]", "[]"})
      .Add(Record{"all_to_all",
                  2,
                  0,
                  {List({Floats(1, 11), Floats(2, 12)})},
                  {List({Floats(3, 11), Floats(4, 0)})}})
      .Add(Record{
          "all_gather", 3, 0, {List({Floats(1, 2)})}, {List({List({Floats(2, 2), Floats(3, 5)})})}})
      .Add(Record{"all_to_allv", 4, 0, {Floats(1, 64)}, {Floats(2, 64)}, "[2, 2]", "[2, 2]"});
  const RankRecord record = ReadOne(trace.Json());
  ASSERT_EQ(Sketch(record), "all_to_all 64>32; all_to_all 23>11; all_gather 2>7; all_to_all 64>64");
  EXPECT_EQ(*record.calls[0].ops[0].splits, (Splits{{Elements(16), Elements(48)}, {}}));
  EXPECT_EQ(*record.calls[1].ops[0].splits,
            (Splits{{Elements(11), Elements(12)}, {Elements(11), Elements(0)}}));
  EXPECT_THAT(record.calls[2].ops[0].splits->output, ElementsAre(Elements(2), Elements(5)));
  EXPECT_EQ(record.calls[3].ops[0].splits, nullptr);
  EXPECT_FALSE(record.calls[0].splits_unrecorded);
}

TEST(ExecutionTrace, FoldsTheLegsOfAnOldUnevenCall) {
  const Record first{"_broadcast_oop", 1, 0, {List({Floats(1, 2)})}, {List({Floats(2, 2)})}};
  const Record second{"_broadcast_oop", 2, 0, {List({Floats(3, 5)})}, {List({Floats(3, 5)})}};
  TraceWriter trace;
  trace
      .Add("c10d::allgather_",
           {List({List({Floats(2, 2), Floats(3, 5)})}), List({Floats(1, 2)}), kObject, -1})
      .Add(first)
      .Add("nccl:_broadcast_oop")
      .Add(second)
      .Add("nccl:_broadcast_oop");
  EXPECT_EQ(Sketch(ReadOne(trace.Json())), "all_gather 2>7");
  EXPECT_EQ(Sketch(ReadOne(TraceWriter().Add(first).Add(second).Json())),
            "broadcast 2>2 @0; broadcast 5>5 @1");
}

TEST(ExecutionTrace, DoesNotBelieveAListThatWasCut) {
  const Value outputs = List({List(Values(4097, Floats(2, 3)))});
  const Record call{
      .name = "all_gather", .input = {List({Floats(1, 3)})}, .output = {outputs}, .size = 5000};
  EXPECT_EQ(Sketch(ReadOne(TraceWriter().Add(call).Json())), "all_gather 3>15000");
}

TEST(ExecutionTrace, KeepsInPlaceFormAndAlignment) {
  TraceWriter trace;
  trace.Add(Record{"_allgather_base", 1, 1, {Floats(9, 5, 70)}, {Floats(9, 10, 65)}})
      .Add(Record{"_allgather_base", 2, 1, {Floats(9, 5, 0)}, {Floats(9, 10, 65)}});
  const RankRecord record = ReadOne(trace.Json());
  const Op& op = record.calls.at(0).ops[0];
  EXPECT_TRUE(op.in_place);
  EXPECT_EQ(op.input_misalignment, 24);
  EXPECT_EQ(op.output_misalignment, 4);
  EXPECT_FALSE(record.calls.at(1).ops[0].in_place);
}

TEST(ExecutionTrace, OtherNotesDoNotCrowdOutAnUnknownCollective) {
  TraceWriter trace;
  trace.Add("## process_group:init ##", {Text("[{")});
  for (char letter = 'a'; letter <= 'z'; ++letter) trace.Add(std::string("c10d::new_") + letter);
  const std::string notes = Lines(ReadOne(trace.Json()).notes);
  EXPECT_THAT(notes, HasSubstr("cut short"));
  EXPECT_THAT(notes, HasSubstr("c10d::new_p"));
  EXPECT_THAT(notes, ::testing::Not(HasSubstr("c10d::new_q")));
}

TEST(ExecutionTrace, ReplaysAnUnknownTypeAsBytes) {
  const Value tensor(R"([1, 2, 0, 3, 8, "cuda:0"])", "Tensor(c10::complex<float>)");
  const RankRecord record = ReadOne(TraceWriter().AllReduce(1, tensor).Json());
  ASSERT_EQ(Sketch(record), "all_reduce 24>24");
  EXPECT_EQ(record.calls[0].ops[0].type, DataType::kUint8);
  EXPECT_THAT(record.notes, Noted(NoteCode::kTypeAsBytes));
}

TEST(ExecutionTrace, FindsBatchesAndTheirWaits) {
  TraceWriter trace;
  trace.AllReduce(1, Floats(9, 8))
      .Add(PeerRecord("send", 0, 1))
      .Add("nccl:send 0->1")
      .Add(PeerRecord("send", 1, 1))
      .Add(PeerRecord("recv", 1, 1))
      .Add("nccl:coalesced")
      .Add(Record{.name = "wait", .sequence = 1})
      .Add(Record{.name = "wait", .sequence = 1, .point_to_point = true});
  const RankRecord record = ReadOne(trace.Json());
  ASSERT_EQ(Sketch(record), "all_reduce 8>8; send 3>0 @1; send 3>0 @1, recv 0>3 @1");
  EXPECT_EQ(record.calls[0].wait->position, At(7));
  EXPECT_EQ(record.calls[1].batching, Batching::kAlone);
  EXPECT_FALSE(record.calls[1].wait);
  EXPECT_EQ(record.calls[2].batching, Batching::kBatched);
  EXPECT_EQ(record.calls[2].wait->position, At(8));
  EXPECT_FALSE(record.calls[2].sequence);
}

TEST(ExecutionTrace, FindsBatchesWithOneCounter) {
  const Value tensor = List({Floats(5, 3)});
  const auto old = [&](std::string_view name) {
    return Values{tensor, 4, List({Text("0"), Text("default_pg")}), 1, Text(name), "[]", "[]", 0,
                  1,      2};
  };
  TraceWriter trace;
  trace.Add("record_param_comms", old("allreduce"))
      .Add("record_param_comms", old("recv"))
      .Add("nccl:recv 1<-1")
      .Add("record_param_comms", old("send"))
      .Add("record_param_comms", old("recv"))
      .Add("nccl:coalesced");
  const RankRecord record = ReadOne(trace.Json());
  ASSERT_EQ(Sketch(record), "all_reduce 3>3; recv 0>3 @1; send 3>0 @1, recv 0>3 @1");
  EXPECT_FALSE(record.calls[0].sequence) << "sends advance the same counter";
}

TEST(ExecutionTrace, MatchesWaitsByGroupAndIgnoresOrphans) {
  const Value tensor = List({Floats(5, 3)});
  TraceWriter trace;
  trace.Add(Record{"wait", 7})
      .Add(Record{"allreduce", 8, 0, {tensor}})
      .Add(Record{.name = "allreduce", .sequence = 8, .input = {tensor}, .group = "1"})
      .Add(Record{"wait", 8});
  const RankRecord record = ReadOne(trace.Json());
  EXPECT_EQ(record.calls.at(0).wait->position, At(4));
  EXPECT_FALSE(record.calls.at(1).wait);
  EXPECT_NE(record.calls[0].group, record.calls[1].group);
}

TEST(ExecutionTrace, FindsTheFirstRealUse) {
  TraceWriter trace;
  trace.OnThread(2)
      .AllReduce(1, Floats(5, 8, 0))
      .AllReduce(2, Floats(5, 8, 8))
      .AllReduce(3, Floats(6, 8))
      .OnThread(1)
      .Add("aten::view", {Floats(5, 16)}, {Floats(5, 16)})
      .Add("aten::empty_like", {Floats(5, 16)}, {Floats(6, 8)})
      .Add("aten::mul_", {Floats(5, 4, 10), Floats(6, 8)}, {Floats(5, 4, 10)})
      .Add("aten::_foreach_add_", {List({Floats(5, 16)})});
  const RankRecord record = ReadOne(trace.Json());
  ASSERT_EQ(record.calls.size(), 3);
  EXPECT_EQ(record.calls[0].first_use->position, At(7));
  EXPECT_EQ(record.calls[1].first_use->position, At(6));
  EXPECT_EQ(record.calls[1].first_use->thread, 1);
  EXPECT_FALSE(record.calls[2].first_use) << "its storage was allocated again";
}

TEST(ExecutionTrace, ReadsGlooFromOperatorsAlone) {
  const Value tensor = Floats(5, 6, 0, "cpu");
  TraceWriter trace;
  trace.Add("ProfilerStep#3")
      .Add("c10d::alltoall_base_",
           {Floats(4, 8, 0, "cpu"), tensor, kObject, "[1, 3]", "[1, 2]", "false", -1})
      .Add("gloo:all_to_all", {tensor})
      .OnThread(3)
      .Add("aten::copy_", {Floats(4, 8, 0, "cpu")})
      .OnThread(1)
      .Add("c10d::send", {List({tensor}), kObject, 1, 42})
      .Add("gloo:send", {tensor})
      .Add("c10d::recv_any_source_", {List({Floats(7, 2, 0, "cpu")}), kObject, 9});
  const RankRecord record = ReadOne(trace.Json());
  ASSERT_EQ(Sketch(record), "all_to_all 6>8; send 6>0 @1; recv 0>2 @-1");
  const RecordedCall& first = record.calls[0];
  EXPECT_EQ(*first.ops[0].splits, (Splits{{Elements(2), Elements(4)}, {Elements(2), Elements(6)}}));
  EXPECT_TRUE(first.synchronous);
  EXPECT_EQ(first.step_number, 3);
  EXPECT_FALSE(first.first_use) << "gloo's own copy is no use";
  EXPECT_EQ(record.groups[first.group].size, 2);
  EXPECT_EQ(record.groups[first.group].fabric, Fabric::kHost);
  EXPECT_EQ(record.calls[1].ops[0].tag, 42);
  EXPECT_EQ(record.calls[1].batching, Batching::kUnrecorded);
  EXPECT_EQ(record.calls[2].ops[0].tag, 9);
}

TEST(ExecutionTrace, UsesTheWholeEntriesOfACutGroupTable) {
  const Value table = Text(
      R"([{\"pg_name\": \"0\", \"ranks\": [], \"group_size\": 4}, {\"pg_name\": \"1\", \"ranks\": [3, 1]}, )"
      R"({\"pg_name\": \"2\", \"ranks\": [2, 3]}, {\"pg_name\": \"3\", \"ranks\": [0,)");
  const RankRecord record = ReadOne(TraceWriter().Add("## process_group:init ##", {table}).Json());
  EXPECT_EQ(record.world_size, 4);
  EXPECT_EQ(record.rank, GlobalRank(3)) << "the one rank that is in all its groups";
  ASSERT_EQ(record.groups.size(), 3);
  EXPECT_THAT(record.groups[1].members, ElementsAre(GlobalRank(3), GlobalRank(1)));
  EXPECT_EQ(record.groups[1].own_rank, GroupRank(0));
  EXPECT_THAT(record.notes, Noted(NoteCode::kGroupTableCutShort));
}

TEST(ExecutionTrace, SaysWhatItDoesNotReplay) {
  TraceWriter trace;
  trace.Add(Record{"all_shuffle", 1, 0, {Floats(1, 4)}})
      .Add("symm_mem::one_shot_all_reduce", {Floats(1, 4)});
  const RankRecord record = ReadOne(trace.Json());
  EXPECT_EQ(Sketch(record), "");
  EXPECT_THAT(Lines(record.notes), HasSubstr("not_replayed: Calls of \"all_shuffle\""));
  EXPECT_THAT(record.omitted,
              ElementsAre(OmittedCalls{std::string(kUnknownCollectives), std::nullopt, 1},
                          OmittedCalls{"symmetric memory", std::nullopt, 1}));
}

TEST(ExecutionTrace, RefusesImpossibleCalls) {
  EXPECT_THAT(ErrorOf(TraceWriter().AllReduce(1, Floats(1, int64_t{1} << 62))),
              HasSubstr("overflows"));
  EXPECT_THAT(ErrorOf(TraceWriter().AllReduce(1, Floats(1, -4))), HasSubstr("negative"));
  const Value beyond_int64(R"([1, 2, 0, 18446744073709551615, 4, "cuda:0"])", "Tensor(float)");
  EXPECT_THAT(ErrorOf(TraceWriter().AllReduce(1, beyond_int64)), HasSubstr("overflows"));
  const Values tensor = {Floats(1, 9)};
  EXPECT_THAT(ErrorOf(TraceWriter().Add(Record{"all_to_allv", 1, 0, tensor, tensor, "[1, 1]"})),
              HasSubstr("do not divide"));
  EXPECT_THAT(ErrorOf(TraceWriter().Add(Record{"all_to_allv", 1, 0, tensor, tensor, "[1, 1, 1]"})),
              HasSubstr("3 splits for a group of 2"));
  EXPECT_THAT(ErrorOf(TraceWriter().Add(Record{"broadcast", 1, 2, tensor, tensor})),
              HasSubstr("rank 2 of a group of 2"));
  EXPECT_THAT(ErrorOf(TraceWriter().Add(Record{.name = "barrier", .size = 2000000000})),
              HasSubstr("limit"));
}

}  // namespace
}  // namespace commreplay
