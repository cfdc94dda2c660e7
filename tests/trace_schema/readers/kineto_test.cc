#include "tests/support/files.h"
#include "tests/support/notes.h"
#include "tests/trace_schema/readers/trace_writers.h"

namespace commreplay {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

constexpr std::string_view kEightFloats = R"("Input Dims": [[2, 4]], "Input type": ["float"])";

TEST(Kineto, KeepsNanosecondsWithABaseThatComesLast) {
  const RankRecord record = ReadOne(
      ProfileWriter()
          .Host("ProfilerStep#7", 50, 100)
          .AllReduce(100.125, 8, 2.5)
          .Json(
              R"("baseTimeNanoseconds": 1790857026000000000, "host_name": "node3", "deviceProperties": [{"name": "H100"}],
         "distributedInfo": {"rank": 5, "world_size": 8, "nccl_version": "2.27.5"})"));
  ASSERT_EQ(Sketch(record), "all_reduce 8>8");
  EXPECT_EQ(record.calls[0].work, (TimeSpan{1790857026000120125ns, 1790857026000122625ns}));
  EXPECT_EQ(record.calls[0].stream, 20);
  EXPECT_EQ(record.calls[0].step_number, 7);
  EXPECT_EQ(record.rank, GlobalRank(5));
  EXPECT_EQ(record.host + record.device + record.library_version, "node3H1002.27.5");
  EXPECT_TRUE(record.timeline->device_ops.empty());
}

TEST(Kineto, ReadsCollectiveArguments) {
  const auto args = [](std::string_view name, int input, int output, std::string_view more) {
    return fmt::format(
        R"("Collective name": "{}", "dtype": "BFloat16", "In msg nelems": {}, "Out msg nelems": {}, )"
        R"("Group size": 2, "Process Group Name": "4", "Process Group Ranks": "[0, 4]", {})",
        name, input, output, more);
  };
  ProfileWriter profile;
  profile
      .Host("record_param_comms", 10, 5,
            args("all_to_allv", 12, 8,
                 R"("In split size": "[1, 2]", "Out split size": "[]", "Seq": 3)"))
      .Host("record_param_comms", 20, 5,
            args("all_to_all", 3, 3, R"("In split size": "[1, 2]", "Out split size": "[1, 7]")"))
      .Host("record_param_comms", 30, 5, args("scatter", 8, 4, R"("Rank": 1)"))
      .Host("record_param_comms", 40, 5, args("gather", 4, 8, R"("Rank": 0)"))
      .Host("record_param_comms", 50, 5, args("recv", 6, 6, R"("Src Rank": 4)"))
      .Host("record_param_comms", 60, 5,
            args("broadcast", 6, 6, R"("Is asynchronized op": false)"));
  const RankRecord record =
      ReadOne(profile.Json(R"("distributedInfo": {"rank": 0, "world_size": 8})"));
  ASSERT_EQ(Sketch(record),
            "all_to_all 12>8; all_to_all 3>8; scatter 0>4 @1; gather 4>8 @0; recv 0>6 @1; "
            "broadcast 6>6 @-1");
  EXPECT_EQ(*record.calls[0].ops[0].splits, (Splits{{Elements(4), Elements(8)}, {}}));
  EXPECT_EQ(record.calls[0].ops[0].type, DataType::kBfloat16);
  EXPECT_EQ(record.calls[0].sequence, 3);
  EXPECT_TRUE(record.calls[5].synchronous);
  EXPECT_THAT(record.notes, Noted(NoteCode::kKernelsMissing));
}

TEST(Kineto, CompletesShortenedMembersButNeverSplits) {
  ProfileWriter profile;
  profile.Host(
      "record_param_comms", 10, 5,
      R"("Collective name": "all_to_allv", "dtype": "Float", "In msg nelems": 64, "Out msg nelems": 96,
                  "Group size": 32, "Process Group Name": "4", "Process Group Ranks": "[1, 3, 5, ...]", "Rank": 2,
                  "In split size": "[1, 3, ..., 2]", "Out split size": "[3, 3, ...]")");
  const RankRecord record = ReadOne(profile.Json(
      R"("distributedInfo": {"rank": 0, "world_size": 64, "pg_config": [
           {"pg_name": "0", "pg_size": 64, "ranks": "[0, 1, 2, ..., 63]"},
           {"pg_name": "9", "pg_size": 40, "ranks": "[0, 1, 5, ...]"}]})"));
  ASSERT_EQ(record.groups.size(), 3);
  EXPECT_EQ(record.groups[0].members.ToVector().at(31), GlobalRank(63));
  EXPECT_EQ(record.groups[1].members.size(), 64);
  EXPECT_TRUE(record.groups[2].members.empty());
  EXPECT_EQ(record.rank, GlobalRank(5)) << "an on-demand profile's own word is not trusted";
  EXPECT_TRUE(record.calls.at(0).splits_unrecorded);
  EXPECT_EQ(record.calls[0].ops[0].splits, nullptr);
}

TEST(Kineto, ReadsAnnotationsAlone) {
  ProfileWriter profile;
  profile.Host("nccl:all_gather", 10, 5, kEightFloats)
      .Host("nccl:reduce_scatter", 15, 5, kEightFloats)
      .Host("nccl:recv 0<-1", 30, 5, kEightFloats)
      .Host("nccl:all_reduce", 40, 5)
      .Event("gpu_user_annotation", "nccl:all_reduce", 41, 5, "");
  const RankRecord record = ReadOne(profile.Json());
  ASSERT_EQ(Sketch(record), "all_gather 8>0; reduce_scatter 8>0; recv 0>8 @1; all_reduce 0>0");
  EXPECT_FALSE(record.calls[0].ops[0].size_unknown);
  EXPECT_TRUE(record.calls[3].ops[0].size_unknown);
}

TEST(Kineto, GivesABatchItsOneKernel) {
  ProfileWriter profile;
  for (const auto& [start, name] : {std::pair(10, "send"), std::pair(20, "recv")}) {
    profile.Host(
        "record_param_comms", start, 5,
        fmt::format(R"("Collective name": "{}", "dtype": "Float", "In msg nelems": 4, "Rank": 1)",
                    name));
  }
  profile.Host("nccl:coalesced", 30, 2).Kernel("ncclDevKernel_SendRecv", 33, 50, 9);
  const RankRecord record = ReadOne(profile.Json());
  ASSERT_EQ(Sketch(record), "send 4>0 @1, recv 0>4 @1");
  EXPECT_EQ(record.calls[0].work, (TimeSpan{50us, 59us}));
}

TEST(Kineto, KeepsKernelsWithoutACallAsOtherWork) {
  ProfileWriter profile;
  profile.AllReduce(10, 8, 5)
      .Kernel("ncclDevKernel_AllReduce", 40, 45, 5)
      .Event("cuda_runtime", "cudaGraphLaunch", 50, 2, R"("correlation": 5)")
      .Event("kernel", "ncclDevKernel_AllReduce", 55, 2, R"("correlation": 5, "stream": 7)")
      .Kernel("void (anonymous namespace)::multimem_all_reduce_kernel<float>(float*)", 60, 65, 5);
  const RankRecord record = ReadOne(profile.Json());
  EXPECT_EQ(record.calls.at(0).work, (TimeSpan{30us, 35us}));
  EXPECT_EQ(record.timeline->device_ops.size(), 3);
  std::vector<std::optional<Nanos>> times;
  for (const OmittedCalls& family : record.omitted) times.push_back(family.time);
  EXPECT_THAT(times, ::testing::UnorderedElementsAre(5us, 2us, 5us));
}

TEST(Kineto, InfersWhichCallANamelessWaitIsFor) {
  ProfileWriter profile;
  profile.AllReduce(10, 1, 5)
      .AllReduce(30, 2, 50)
      .AllReduce(50, 3, 500)
      .Host("record_param_comms", 70, 2)
      .Kernel("gemm", 75, 102, 5, 7);
  const RankRecord record = ReadOne(profile.Json());
  ASSERT_EQ(record.calls.size(), 3);
  EXPECT_FALSE(record.calls[0].wait);
  EXPECT_EQ(record.calls[1].wait->time, (TimeSpan{70us, 72us}));
  EXPECT_FALSE(record.calls[2].wait);
  EXPECT_THAT(record.notes, Noted(NoteCode::kWaitsInferred));
}

TEST(Kineto, FindsWhereHostsAndStreamsWait) {
  ProfileWriter profile;
  profile.Host("aten::item", 0, 100)
      .Event("cuda_runtime", "hipDeviceSynchronize", 10, 5, R"("correlation": 1)")
      .Event("cuda_runtime", "cudaStreamSynchronize", 20, 5, R"("correlation": 2)")
      .Event("cuda_sync", "Stream Sync", 20, 5, R"("correlation": 2, "stream": 7)")
      .Event("cuda_runtime", "cudaEventRecord", 30, 1, R"("correlation": 3)")
      .Event("cuda_runtime", "cudaEventSynchronize", 40, 5, R"("correlation": 4)")
      .Event("cuda_sync", "Event Sync", 40, 5,
             R"("correlation": 4, "wait_on_stream": 20, "wait_on_cuda_event_record_corr_id": 3)")
      .Event("cuda_runtime", "cudaStreamWaitEvent", 50, 1, R"("correlation": 5)")
      .Event(
          "cuda_sync", "Stream Wait Event", 50, 1,
          R"("correlation": 5, "stream": 7, "wait_on_stream": 20, "wait_on_cuda_event_record_corr_id": 3)")
      .Event("cuda_runtime", "cudaMemcpyAsync", 60, 9, R"("correlation": 6)")
      .Event("gpu_memcpy", "Memcpy DtoH (Device -> Pageable)", 66, 1,
             R"("correlation": 6, "stream": 7)")
      .Event("cuda_runtime", "cudaMemcpyAsync", 70, 1, R"("correlation": 7)")
      .Event("gpu_memcpy", "Memcpy DtoH (Device -> Pinned)", 76, 1,
             R"("correlation": 7, "stream": 7)");
  const Timeline timeline = ReadOne(profile.Json()).timeline.value();
  ASSERT_EQ(timeline.host_syncs.size(), 4);
  EXPECT_EQ(timeline.host_syncs[0].scope, HostSync::Scope::kDevice);
  EXPECT_EQ(timeline.host_syncs[1].stream, 7);
  EXPECT_EQ(timeline.host_syncs[2].stream, 20);
  EXPECT_EQ(timeline.host_syncs[2].recorded_at, 30us);
  EXPECT_EQ(timeline.host_syncs[3].span, (TimeSpan{60us, 69us}));
  ASSERT_EQ(timeline.stream_waits.size(), 1);
  EXPECT_EQ(timeline.stream_waits[0].at, 50us);
  EXPECT_EQ(timeline.stream_waits[0].on_stream, 20);
  ASSERT_FALSE(timeline.device_ops.empty());
  EXPECT_EQ(timeline.device_ops[0].launch, (TimeSpan{60us, 69us}));
}

TEST(Kineto, GivesGlooSpansToTheirCallsWithoutIds) {
  const auto call = [](int elements) {
    return fmt::format(R"("Input Dims": [[[{}]]], "Input type": ["TensorList"])", elements);
  };
  ProfileWriter profile;
  profile.Host("c10d::allreduce_", 10, 5, call(3))
      .Host("c10d::allreduce_", 20, 5, call(8))
      .Host("gloo:all_reduce", 30, 60, kEightFloats, 8)
      .Host("gloo:all_reduce", 35, 10, R"("Input Dims": [[3]], "Input type": ["long int"])", 9)
      .Host("aten::mm", 40, 20)
      .Host("c10d::recv_", 100, 5, call(8))
      .Host("gloo:recv", 102, 50, kEightFloats)
      .Host("aten::mm", 110, 10);
  const RankRecord record = ReadOne(profile.Json());
  ASSERT_EQ(Sketch(record), "all_reduce 3>3; all_reduce 8>8; recv 0>8 @-1");
  EXPECT_EQ(record.calls[0].ops[0].type, DataType::kInt64);
  EXPECT_EQ(record.calls[0].stream, 9);
  EXPECT_GT(record.calls[0].idle_since, record.calls[0].work->end);
  EXPECT_EQ(record.calls[1].work, (TimeSpan{30us, 90us}));
  EXPECT_EQ(record.calls[1].idle_since, 60us);
  EXPECT_EQ(record.calls[2].wait->time, (TimeSpan{120us, 152us}));
  EXPECT_EQ(record.groups.at(0).fabric, Fabric::kHost);
}

}  // namespace
}  // namespace commreplay
