#include <algorithm>
#include <map>

#include "tests/support/files.h"
#include "tests/trace_schema/readers/trace_writers.h"
#include "trace_schema/io/json/view.h"

// Real traces, against answers that were worked out apart from the readers.

namespace commreplay {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

void ExpectTotals(const RankRecord& record, JsonView expected) {
  std::map<std::string_view, std::pair<int64_t, int64_t>> totals;
  for (const RecordedCall& call : record.calls) {
    ++totals[Name(call.ops.front().kind)].first;
    for (const Op& op : call.ops) totals[Name(op.kind)].second += op.input.value();
  }
  EXPECT_EQ(totals.size(), expected.size());
  expected.ForEachField([&](std::string_view kind, JsonView answer) {
    EXPECT_EQ(totals[kind].first, answer.Find("count").AsInt()) << kind;
    EXPECT_EQ(totals[kind].second, answer.Find("in_elements").AsInt().value_or(0)) << kind;
  });
}

class KnownAnswers : public ::testing::TestWithParam<const char*> {};

TEST_P(KnownAnswers, AgreeOnRanksCallsAndElements) {
  CR_SKIP_WITHOUT_CORPUS();
  CR_ASSERT_OK_AND_ASSIGN(const JsonDocument cases,
                          JsonDocument::Parse(Contents(CorpusPath("cases.json"))));
  const JsonView known = cases.root().Find(GetParam());
  std::string_view path = known.Find("args").AsString().value();
  path.remove_prefix(path.find(' ') + 1);
  CR_ASSERT_OK_AND_ASSIGN(const Job job,
                          ReadPaths({CorpusPath(path.substr(0, path.find(' ')))}, {.threads = 2}));
  const JsonView ranks = known.Find("json").Find("ranks");
  ASSERT_EQ(job.ranks.size(), ranks.size());
  for (size_t i = 0; i < ranks.size(); ++i) {
    const RankRecord& record = job.ranks[i];
    EXPECT_EQ(record.rank.value(), ranks[i].Find("rank").AsInt());
    ExpectTotals(record, ranks[i].Find("ops"));
    EXPECT_TRUE(std::ranges::is_sorted(
        record.calls, {}, [](const RecordedCall& call) { return call.issue.position; }));
    const std::optional<int64_t> world_size = known.Find("json").Find("world_size").AsInt();
    if (world_size && record.world_size) {
      EXPECT_EQ(record.world_size, world_size);
    }
  }
  std::string said = job.notes;
  for (const OmittedCalls& omitted : job.ranks.front().omitted) said += omitted.family;
  known.Find("says").ForEachElement([&](JsonView word) {
    EXPECT_THAT(said, ::testing::HasSubstr(std::string(*word.AsString())));
  });
}

INSTANTIATE_TEST_SUITE_P(
    Corpus, KnownAnswers,
    ::testing::Values("core/dlrm-inspect", "core/resnet-inspect", "core/schema-1.0.2",
                      "core/schema-1.0.3", "core/schema-1.1.0", "core/schema-later", "formats/tar",
                      "formats/tar-from-a-mac", "formats/raw-quotes", "formats/linked",
                      "formats/kineto-dlrm", "formats/kineto-args", "formats/kineto-world-of-one",
                      "formats/kineto-b200", "formats/kineto-legacy", "formats/kineto-two-of-128",
                      "formats/gloo-ddp_native", "formats/gloo-moe", "formats/gloo-zoo",
                      "formats/gloo-groups-from-flight-recorder", "formats/gloo-pipeline"));

TEST(Corpus, ThreeFormsOfOneJobAgreeOnTimesAndWaits) {
  CR_SKIP_WITHOUT_CORPUS();
  CR_ASSERT_OK_AND_ASSIGN(const Job joined, ReadPaths({CorpusPath("public/dlrm-8")}));
  for (const char* path : {"public/dlrm-8/kineto", "public/dlrm-8-linked"}) {
    CR_ASSERT_OK_AND_ASSIGN(const Job other, ReadPaths({CorpusPath(path)}));
    Nanos transfer{0};
    for (size_t i = 0; i < 8; ++i) {
      Nanos shortest = Nanos::max();
      for (size_t rank = 0; rank < 8; ++rank) {
        const RecordedCall& a = joined.ranks.at(rank).calls.at(i);
        const RecordedCall& b = other.ranks.at(rank).calls.at(i);
        SCOPED_TRACE(fmt::format("{}, rank {}, call {}", path, rank, i));
        EXPECT_EQ(a.work.value().duration(), b.work.value().duration());
        shortest = std::min(shortest, a.work->duration());
        // The linked files have the times of waits and uses on the nodes themselves.
        if (other.ranks[rank].timeline->steps.empty()) {
          EXPECT_EQ(a.wait.value_or(Mark()).time, b.wait.value_or(Mark()).time);
          EXPECT_EQ(a.first_use.value_or(Mark()).time, b.first_use.value_or(Mark()).time);
        }
      }
      transfer += shortest;
    }
    EXPECT_EQ(transfer, 217us);
  }
}

std::optional<int64_t> GroupRankOf(JsonView global_rank, JsonView members) {
  for (size_t i = 0; global_rank.AsInt() && i < members.size(); ++i) {
    if (members[i].AsInt() == global_rank.AsInt()) return i;
  }
  return std::nullopt;
}

void ExpectAsLogged(const RecordedCall& call, JsonView logged) {
  const Op& op = call.ops.front();
  EXPECT_EQ(call.step_number, logged.Find("step").AsInt());
  EXPECT_TRUE(call.work);
  if (op.kind == Kind::kBarrier) return;
  EXPECT_EQ(Name(op.type), logged.Find("dtype").AsString());
  int64_t input = 0;
  for (const Op& part : call.ops) input += part.input.value();
  if (op.kind != Kind::kRecv) {
    EXPECT_EQ(input, logged.Find("in_numel").AsInt().value_or(0));
  }
  const JsonView partner = logged.Find(IsPointToPoint(op.kind) ? "peer" : "root");
  if (const auto expected = GroupRankOf(partner, logged.Find("group_ranks"))) {
    EXPECT_EQ(op.root_or_peer.value(), expected);
  }
  EXPECT_EQ(op.tag, logged.Find("tag").AsInt().value_or(0));
}

TEST(Corpus, GlooCallsAreThoseThatTheJobLogged) {
  CR_SKIP_WITHOUT_CORPUS();
  for (const std::string name : {"moe", "pipeline", "tp_dp", "zoo"}) {
    CR_ASSERT_OK_AND_ASSIGN(const Job job, ReadPaths({CorpusPath("recorded/" + name + "/trace")}));
    for (const RankRecord& record : job.ranks) {
      const std::string log = fmt::format("recorded/{}/truth/truth-{}.json", name, record.rank);
      CR_ASSERT_OK_AND_ASSIGN(const JsonDocument truth,
                              JsonDocument::Parse(Contents(CorpusPath(log))));
      const JsonView calls = truth.root().Find("calls");
      ASSERT_EQ(record.calls.size(), calls.size()) << log;
      for (size_t i = 0; i < calls.size(); ++i) {
        SCOPED_TRACE(fmt::format("{}, call {}", log, i));
        ExpectAsLogged(record.calls[i], calls[i]);
      }
    }
  }
}

TEST(Corpus, AGlooProfileAloneShowsTheSameCallsAndWaits) {
  CR_SKIP_WITHOUT_CORPUS();
  CR_ASSERT_OK_AND_ASSIGN(const Job joined, ReadPaths({CorpusPath("recorded/zoo/trace")}));
  CR_ASSERT_OK_AND_ASSIGN(const Job alone,
                          ReadPaths({CorpusPath("recorded/zoo/trace/kineto-1.json.gz")}));
  const std::vector<RecordedCall>& calls = alone.ranks.at(0).calls;
  ASSERT_EQ(calls.size(), joined.ranks.at(1).calls.size());
  for (size_t i = 0; i < calls.size(); ++i) {
    const RecordedCall& expected = joined.ranks[1].calls[i];
    EXPECT_EQ(calls[i].ops[0].type, expected.ops[0].type) << i;
    EXPECT_EQ(calls[i].ops[0].root_or_peer, expected.ops[0].root_or_peer) << i;
    EXPECT_EQ(calls[i].wait.value_or(Mark()).time, expected.wait.value_or(Mark()).time) << i;
  }
}

}  // namespace
}  // namespace commreplay
