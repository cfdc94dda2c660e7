#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "tests/support/files.h"
#include "tests/support/jobs.h"
#include "trace_schema/link/load.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/readers/flight_recorder/pickle.h"

namespace commreplay {
namespace {

using flight_recorder::ParsePickle;
using flight_recorder::PickleView;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using namespace std::string_literals;

absl::StatusOr<CheckedJob> Check(const std::vector<std::string>& paths,
                                 const TrimOptions& options = {}) {
  CR_ASSIGN_OR_RETURN(Workload workload, LoadWorkload(paths, {}));
  CR_RETURN_IF_ERROR(CheckHasCallsAndSizes(workload));
  CR_ASSIGN_OR_RETURN(workload, Reconcile(std::move(workload), options));
  return CheckJob(std::move(workload));
}

// One line for each call of a rank.
std::string CallsOf(const Workload& workload, int rank) {
  const RankTrace& trace = workload.ranks[rank];
  std::string text;
  for (const Call& call : trace.calls()) {
    text += Describe(call.ops) + " on " + Describe(workload.GroupOf(trace, call)) + "\n";
  }
  return text;
}

std::string Refused(std::string_view pickle) { return Message(ParsePickle(pickle).status()); }

TEST(PickleTest, ReadsPlainDataOfLaterProtocols) {
  // {'a': [-2, 2**40, 1.5], 'b': the same list}, by protocol 4.
  const std::string bytes =
      "\x80\x04}\x94(\x8c\x01"
      "a\x94]\x94(J\xfe\xff\xff\xff\x8a\x06\0\0\0\0\0\x01G\x3f\xf8\0\0\0\0\0\0e\x8c\x01"
      "b\x94h\x02u."s;
  CR_ASSERT_OK_AND_ASSIGN(const auto pickle, ParsePickle(bytes));
  const PickleView list = PickleView(pickle).Find("b");
  EXPECT_EQ(list[0].AsInt(), -2);
  EXPECT_EQ(list[1].AsInt(), int64_t{1} << 40);
  EXPECT_EQ(list[2].AsDouble(), 1.5);
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THAT(Refused(bytes.substr(0, size)), HasSubstr("cut short")) << size;
  }
}

TEST(PickleTest, RefusesCodeAndWhatWouldBlowUp) {
  for (const char opcode : "cioRbPQ\x81\x82\x83\x84\x92\x93"s) {
    EXPECT_THAT(Refused("\x80\x02"s + opcode + "."), HasSubstr("run code"));
  }
  EXPECT_THAT(Refused("\x80\x02]q\0h\0a."s), HasSubstr("nested"));
  EXPECT_THAT(Refused("\x80\x02N" + std::string(100000, '\x85') + "."), HasSubstr("nested"));
  EXPECT_THAT(Refused("\x80\x02Nr\xff\xff\xff\x7f."), HasSubstr("memo"));
  std::string doubling = "\x80\x02N";
  for (int level = 0; level < 50; ++level) doubling += "q\0h\0\x86"s;
  EXPECT_THAT(Refused(doubling + "."), HasSubstr("shared references"));
}

// Writes the NCCL dumps of a job of two ranks.
class DumpTest : public ::testing::Test {
 protected:
  // `fields` come first, and so override the others.
  void Add(int rank, std::string_view name, int sequence, std::string_view state = "completed",
           std::string_view fields = "") {
    entries_[rank].push_back(fmt::format(
        R"({{{} "profiling_name": "nccl:{}", "collective_seq_id": {}, "p2p_seq_id": 1,
        "state": "{}", "record_id": {}, "process_group": ["0", "default_pg"],
        "input_sizes": [[2, 4]], "output_sizes": [[2, 4]], "input_dtypes": ["Half"],
        "output_dtypes": ["Half"]}})",
        fields, name, sequence, state, first_record_ + entries_[rank].size()));
  }

  absl::StatusOr<CheckedJob> Job(const TrimOptions& options = {}) {
    for (const int rank : {0, 1}) {
      folder_.Write(fmt::format("dump_{}", rank),
                    fmt::format(R"({{"entries": [{}], "version": "2.10", "pg_config": {{
                        "0": {{"desc": "default_pg", "ranks": "[0, 1]"}},
                        "1": {{"ranks": "[0, 1]"}}}}}})",
                                absl::StrJoin(entries_[rank], ",")));
    }
    return Check({folder_.path()}, options);
  }

  ScratchDirectory folder_;
  std::vector<std::string> entries_[2];
  size_t first_record_ = 0;
};

TEST_F(DumpTest, ReadsBatchesScattersAndDurations) {
  for (const int rank : {0, 1}) {
    Add(rank, "scatter", 1, "completed",
        rank == 0 ? R"("output_sizes": [[8], [8]],)" : R"("output_sizes": [],)");
    Add(rank, fmt::format("send {}->{}", rank, 1 - rank), 1, "scheduled");
    Add(rank, fmt::format("recv {}<-{}", rank, 1 - rank), 1, "scheduled");
    Add(rank, "coalesced", 1, "completed", R"("duration_ms": 0.25,)");
  }
  folder_.Write("checkpoint.pkl",
                "\x80\x02"
                "ctorch\nTensor\n.");
  folder_.Write("other.json", R"({"version": "1.2", "entries": [{"a": 1}]})");
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Job());
  const std::vector<Call>& calls = job.workload.ranks[1].calls();
  ASSERT_EQ(calls.size(), 2);
  EXPECT_EQ(Describe(calls[0].ops), "scatter of 8 float16");
  EXPECT_FALSE(calls[0].work);
  EXPECT_EQ(calls[1].ops.size(), 2);
  EXPECT_EQ(calls[1].batching, Batching::kBatched);
  EXPECT_FALSE(calls[1].unfinished);
  EXPECT_EQ(calls[1].work.value().duration(), Us(250));
}

TEST_F(DumpTest, KeepsWhatBothRingBuffersHold) {
  first_record_ = 100;
  for (const int sequence : {7, 8, 9}) Add(0, "all_reduce", sequence);
  for (const int sequence : {8, 9}) Add(1, "all_reduce", sequence);
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Job());
  EXPECT_EQ(job.workload.ranks[0].calls().front().sequence, 8);
}

TEST_F(DumpTest, PairsMessagesFromTheEndOfFullBuffers) {
  first_record_ = 100;
  for (const int size : {1, 2, 3}) {
    const std::string fields =
        fmt::format(R"("p2p_seq_id": {0}, "input_sizes": [[{0}]], "output_sizes": [[{0}]],)", size);
    Add(0, "send 0->1", 1, "completed", fields);
    if (size > 1) Add(1, "recv 1<-0", 1, "completed", fields);
  }
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Job());
  EXPECT_EQ(Describe(job.workload.ranks[0].calls().front().ops), "send of 2 float16");
}

TEST_F(DumpTest, NamesTheRankThatNeverArrived) {
  for (const int rank : {0, 1}) Add(rank, "all_reduce", 1);
  Add(0, "all_reduce", 2, "started");
  EXPECT_THAT(Message(Job().status()),
              AllOf(HasSubstr("Rank 1 never arrived"), HasSubstr("dump_1"), HasSubstr("seq 2")));
}

TEST_F(DumpTest, NamesRanksThatWaitForEachOther) {
  Add(0, "all_reduce", 1, "started");
  Add(1, "all_reduce", 1, "started", R"("process_group": ["1", ""],)");
  EXPECT_THAT(Message(Job().status()), HasSubstr("Ranks 0-1 wait for each other"));
}

TEST_F(DumpTest, BlamesNoRankForCallsInFlight) {
  for (const int rank : {0, 1}) Add(rank, "all_reduce", 1);
  for (const int rank : {0, 1}) Add(rank, "all_reduce", 2, "started");
  Add(0, "all_reduce", 3, "scheduled");
  EXPECT_THAT(
      Message(Job().status()),
      AllOf(HasSubstr("seq 2, for which no rank is seen to be late"), Not(HasSubstr("rank 1"))));
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Job({.cut_short = true}));
  EXPECT_EQ(job.matching.matches.size(), 1);
  EXPECT_TRUE(HasNote(job.workload.notes, NoteCode::kJobHung));
}

TEST_F(DumpTest, DoesNotBlameAnEarlierDump) {
  for (const int rank : {0, 1}) Add(rank, "all_reduce", 1);
  Add(0, "all_reduce", 2);
  Add(0, "all_reduce", 3, "started");
  EXPECT_THAT(Message(Job().status()), AllOf(HasSubstr("Rank 1 went on after being dumped"),
                                             Not(HasSubstr("never arrived"))));
  CR_ASSERT_OK(Job({.cut_short = true}).status());
}

TEST_F(DumpTest, RefusesDamagedSizes) {
  Add(0, "all_reduce", 1, "completed", R"("input_sizes": [[4611686018427387904, 4]],)");
  EXPECT_THAT(Message(Job().status()), AllOf(HasSubstr("dump_0"), HasSubstr("entry 1")));
}

TEST(RealDumpTest, FindsTheRootCauseOfAStall) {
  CR_SKIP_WITHOUT_CORPUS();
  EXPECT_THAT(
      Message(Check({CorpusPath("public/flight-recorder-16")}).status()),
      AllOf(HasSubstr("Ranks 9, 14 never arrived"), HasSubstr("_dump_14"), HasSubstr("seq 45265")));
}

TEST(RealDumpTest, NamesGroupsByTimeOrByOrder) {
  CR_SKIP_WITHOUT_CORPUS();
  const std::string dumps = CorpusPath("recorded/tp_dp/flight-recorder");
  CR_ASSERT_OK_AND_ASSIGN(const auto by_time, Check({dumps, CorpusPath("recorded/tp_dp/trace")}));
  std::vector<std::string> paths = {dumps};
  for (int rank = 0; rank < 4; ++rank) {
    paths.push_back(CorpusPath(fmt::format("recorded/tp_dp/trace/et-{}.json.gz", rank)));
  }
  CR_ASSERT_OK_AND_ASSIGN(const auto by_order, Check(paths));
  EXPECT_THAT(NotesText(by_time.workload.notes), HasSubstr("found by time"));
  EXPECT_THAT(NotesText(by_order.workload.notes), HasSubstr("found by order"));
  for (int rank = 0; rank < 4; ++rank) {
    const std::string truth =
        Contents(CorpusPath(fmt::format("recorded/tp_dp/truth/truth-{}.json", rank)));
    const RankTrace& trace = by_time.workload.ranks[rank];
    size_t place = 0;
    for (const Call& call : trace.calls()) {
      place = truth.find("\"group_name\"", place + 1);
      EXPECT_THAT(truth.substr(place, 20),
                  HasSubstr(fmt::format(":\"{}\"", by_time.workload.GroupOf(trace, call).name)));
    }
    EXPECT_EQ(CallsOf(by_time.workload, rank), CallsOf(by_order.workload, rank));
  }
}

// Rank 0 sends to the second member of a group of ranks 0 and 2, but the trace does not say so.
std::vector<RankWriter> MessageOnSubgroup(const std::vector<std::string>& declared) {
  std::vector<RankWriter> ranks = Writers(3, Fabric::kHost);
  for (const int rank : {0, 2}) {
    for (const std::string& name : declared) ranks[rank].AddGroup(name, {0, 2});
    std::vector<RecordedGroup>& groups = ranks[rank].record.groups;
    groups.push_back({.fabric = Fabric::kHost});
    ranks[rank].Sync({rank == 0 ? Send(1) : Recv(0)}, static_cast<int32_t>(groups.size()) - 1);
  }
  return ranks;
}

TEST(MessageGroupsTest, TakesTheOnlyGroupThatPairsThem) {
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Checked(MessageOnSubgroup({"ends"})));
  EXPECT_THAT(CallsOf(job.workload, 2), HasSubstr("group ends"));
  EXPECT_THAT(NotesText(job.workload.notes), HasSubstr("partners only in group ends"));
  EXPECT_THAT(Refusal(MessageOnSubgroup({"a", "b"})), HasSubstr("the world was assumed"));
  EXPECT_THAT(Refusal(MessageOnSubgroup({})),
              AllOf(HasSubstr("no partner"), Not(HasSubstr("assumed"))));
}

std::string Line(int rank, std::string_view message) {
  return fmt::format("node{}:77:{} [{}] NCCL INFO {}\n", rank / 2, 100 + rank, rank % 2, message);
}

std::string Init(int rank, int address, int own_rank, int size, std::string_view identity) {
  return Line(rank,
              fmt::format("comm {:#x} rank {} nranks {} cudaDev {} busId 1a000 {} - Init COMPLETE",
                          address + rank, own_rank, size, rank % 2, identity));
}

std::string Logged(int rank, std::string_view name, int address, int count, int root = 0,
                   int input = 0x1000) {
  return Line(rank, fmt::format("{}: opCount 0 sendbuff {:#x} recvbuff 0x1000 count {} datatype 9 "
                                "op 2 root {} comm {:#x} stream (nil)",
                                name, input, count, root, address + rank));
}

// Of four ranks: the world, a split of it, and another communicator at the split's address.
std::string LogOf(int rank) {
  return Init(rank, 0xa0, rank, 4, "commId 0xfeed") + "50%\rloss 0.5\x1b[0m" +
         Logged(rank, "AllReduce", 0xa0, 10) +
         Init(rank, 0xb0, rank / 2, 2,
              fmt::format("parent {:#x} splitCount 1 color {} key 0", 0xa0 + rank, rank % 2)) +
         "[1,0]<stdout>:[2026-01-05 10:00:00] " +
         Logged(rank, "AllGather", 0xb0, 8, 0, 0x1000 + rank / 2 * 16) +
         Init(rank, 0xb0, rank % 2, 2, fmt::format("commId 0xc{}", rank / 2)) +
         Logged(rank, "Broadcast", 0xb0, 3, 1, 0x2000);
}

TEST(NcclLogTest, OneFileOrOneForEachProcessGiveTheSameJob) {
  const ScratchDirectory folder;
  std::string together = "[rank0]: " + std::string(300000, 'x') + "\n";
  for (const int rank : {2, 0, 3, 1}) {
    together += LogOf(rank);
    folder.Write(fmt::format("apart/nccl.{}.log", 9000 - rank), LogOf(rank));
  }
  folder.Write("together.out", together + Logged(0, "AllReduce", 0xa0, 10).substr(0, 90));
  for (const char* name : {"apart", "together.out"}) {
    CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Check({folder.path() / name}));
    EXPECT_EQ(CallsOf(job.workload, 3),
              "all_reduce of 10 bfloat16 on group 0xfeed (ranks 0-3)\n"
              "all_gather of 8 bfloat16 on group 0xfeed/1.1 (ranks 1, 3)\n"
              "broadcast of 3 bfloat16 on group 0xc1 (ranks 2-3)\n");
    const std::vector<Call>& calls = job.workload.ranks[3].calls();
    EXPECT_EQ(calls[0].ops[0].reduce_op, ReduceOp::kMax);
    EXPECT_TRUE(calls[1].ops[0].in_place);
    EXPECT_FALSE(calls[2].ops[0].in_place);
    EXPECT_EQ(calls[2].ops[0].root_or_peer, GroupRank(1));
  }
}

TEST(NcclLogTest, FoldsAllToAllsInALogWithoutIds) {
  std::string log;
  for (const int rank : {0, 1}) {
    log += Init(rank, 0xa0, rank, 2, "");
    for (const int peer : {0, 1}) {
      log +=
          Logged(rank, "Send", 0xa0, 1 + peer, peer) + Logged(rank, "Recv", 0xa0, 1 + rank, peer);
    }
    log += Logged(rank, "Send", 0xa0, 5, 1 - rank) + Logged(rank, "Recv", 0xa0, 5, 1 - rank);
  }
  const ScratchDirectory folder;
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Check({folder.Write("log", log)}));
  const std::vector<Call>& calls = job.workload.ranks[1].calls();
  ASSERT_EQ(calls.size(), 3);
  EXPECT_EQ(Describe(calls[0].ops), "all_to_all of 3 bfloat16");
  EXPECT_EQ(calls[0].ops[0].output, Elements(4));
  EXPECT_EQ(calls[1].batching, Batching::kUnrecorded);
}

TEST(NcclLogTest, SaysWhatIsWrong) {
  const ScratchDirectory folder;
  const auto refusal = [&](const std::string& log) {
    return Message(Check({folder.Write("log", log)}).status());
  };
  EXPECT_THAT(refusal(Init(0, 0xa0, 0, 1, "")), HasSubstr("NCCL_DEBUG_SUBSYS=INIT,COLL"));
  EXPECT_THAT(refusal(Line(0, "AllReduce: opCount 0 sendb") + LogOf(0)), HasSubstr("line 1"));
  EXPECT_THAT(refusal(LogOf(0) + Init(1, 0xa0, 0, 4, "")), HasSubstr("two runs"));
}

}  // namespace
}  // namespace commreplay
