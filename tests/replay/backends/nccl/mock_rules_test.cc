// Calls the mocks directly: rightly, and then breaking each of the caller's rules in turn.

#include <nccl.h>

#include <cstring>
#include <thread>

#include "replay/backends/gpu/cuda_driver.h"
#include "replay/backends/gpu/gpu.h"
#include "tests/mocks/mocks.h"
#include "tests/replay/backends/nccl/forked_ranks.h"
#include "tests/support/files.h"

namespace commreplay {
namespace {

constexpr int kFloats = 64;

void Must(const absl::Status& status) { EXPECT_TRUE(status.ok()) << status; }

// One of two ranks, with two communicators that are connected both ways, two streams, and three
// buffers of kFloats.
struct Rank {
  explicit Rank(Coordinator& ranks)
      : coordinator(ranks),
        rank(ranks.rank().value()),
        peer(1 - rank),
        gpu(OpenGpu(GpuVendor::kNvidia, rank).value()),
        event(gpu->CreateEvent(EventUse::kOrdering).value()) {
    gpu->Abandon();
    for (cudaStream_t* each : {&stream, &stream2}) {
      *each = reinterpret_cast<cudaStream_t>(gpu->CreateStream().value());
    }
    for (float** each : {&a, &b, &c}) {
      *each = reinterpret_cast<float*>(gpu->Allocate(Bytes(kFloats * sizeof(float))).value());
    }
    pinned = reinterpret_cast<float*>(gpu->AllocatePinned(Bytes(sizeof(float))).value().data());
    for (ncclComm_t* each : {&comm, &comm2}) {
      ncclCommInitRank(each, 2, SharedId(), rank);
      Swap(*each);
      Sum(*each, stream, 1);
      Drain(stream);
    }
  }

  static GpuStream Handle(cudaStream_t on) { return GpuStream{reinterpret_cast<uintptr_t>(on)}; }
  static GpuAddress Handle(float* at) { return GpuAddress{reinterpret_cast<uintptr_t>(at)}; }

  ncclUniqueId SharedId() {
    ncclUniqueId id;
    ncclGetUniqueId(&id);
    std::memcpy(&id, coordinator.AllGather({id.internal, sizeof id}).value()[0].data(), sizeof id);
    return id;
  }

  ncclComm_t NonBlockingCommunicator() {
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    ncclComm_t created = nullptr;
    EXPECT_EQ(ncclCommInitRankConfig(&created, 2, SharedId(), rank, &config), ncclInProgress);
    return created;
  }

  static ncclResult_t Settle(ncclComm_t on) {
    ncclResult_t state = ncclInProgress;
    while (state == ncclInProgress) ncclCommGetAsyncError(on, &state);
    return state;
  }

  void Sum(ncclComm_t over, cudaStream_t on, size_t count = 1) {
    ncclAllReduce(a, b, count, ncclFloat32, ncclSum, over, on);
  }
  void Send(size_t count = 1) { ncclSend(a, count, ncclFloat32, peer, comm, stream); }
  void Recv(size_t count = 1) { ncclRecv(b, count, ncclFloat32, peer, comm, stream); }
  void Swap(ncclComm_t over) {
    ncclGroupStart();
    ncclSend(a, 1, ncclFloat32, peer, over, stream);
    ncclRecv(b, 1, ncclFloat32, peer, over, stream);
    ncclGroupEnd();
  }

  void Record(cudaStream_t on) { Must(gpu->Record(event, Handle(on))); }
  void Drain(cudaStream_t on) { Must(RecordAndAwait(*gpu, event, Handle(on))); }

  void Write(float* to, float value) {
    *pinned = value;
    Must(gpu->Upload(std::as_bytes(std::span(pinned, 1)), Handle(to), Handle(stream)));
    Drain(stream);
  }
  float Read(float* from, cudaStream_t on) {
    Must(gpu->Download(Handle(from), std::as_writable_bytes(std::span(pinned, 1)), Handle(on)));
    Drain(on);
    return *pinned;
  }

  Coordinator& coordinator;
  const int rank;
  const int peer;
  const std::unique_ptr<Gpu> gpu;
  const GpuEvent event;
  cudaStream_t stream, stream2;
  ncclComm_t comm, comm2;
  float *a, *b, *c, *pinned;
};

RankBody Both(const std::function<void(Rank&)>& body) {
  return [=](Coordinator& coordinator) {
    Rank rank(coordinator);
    body(rank);
    rank.Drain(rank.stream);
    rank.Drain(rank.stream2);
    Must(coordinator.Barrier());
  };
}

void Allowed(const std::function<void(Rank&)>& body, const RankVariables& variables = {}) {
  ExpectRanksPass(2, Both(body), variables);
}

void Refused(const std::string& rule, const std::function<void(Rank&)>& body,
             const RankVariables& variables = {}) {
  ExpectViolation(rule, 2, Both(body), variables);
}

// Only after the set-up, which a busy host could slow beyond it.
void LosePatience() { setenv(mocks::kPatienceVariable, "1", 1); }

TEST(GpuMocks, MoveDataBetweenProcesses) {
  Allowed([](Rank& r) {
    r.Write(r.a, r.rank == 0 ? 3 : 4);
    r.Sum(r.comm, r.stream);
    EXPECT_EQ(r.Read(r.b, r.stream), 7);
    r.Swap(r.comm);
    EXPECT_EQ(r.Read(r.b, r.stream), r.rank == 0 ? 4 : 3);
  });
}

TEST(GpuMocks, ASendHoldsItsStreamButNotTheHostOrOtherStreams) {
  Allowed([](Rank& r) {
    if (r.rank == 0) {
      r.Send();
      r.Read(r.c, r.stream2);
      r.Record(r.stream);
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      EXPECT_FALSE(r.gpu->HasHappened(r.event).value());
    }
    Must(r.coordinator.Barrier());
    if (r.rank == 1) r.Recv();
  });
}

TEST(GpuMocks, CatchADroppedEventWait) {
  const auto read_on_other_stream = [](bool waits) {
    return [=](Rank& r) {
      r.Sum(r.comm, r.stream);
      r.Record(r.stream);
      // The sum has all but surely finished, so only the missing order can be at fault.
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      if (waits) Must(r.gpu->WaitFor(r.event, Rank::Handle(r.stream2)));
      r.Read(r.b, r.stream2);
    };
  };
  Allowed(read_on_other_stream(true));
  Refused("no event orders them", read_on_other_stream(false));
}

TEST(GpuMocks, CatchAnUngroupedBatch) {
  Refused("must share a group", [](Rank& r) {
    r.Send();
    r.Recv();
  });
}

TEST(GpuMocks, CollectivesMustAgree) {
  Refused("mismatch", [](Rank& r) { r.Sum(r.comm, r.stream, 1 + r.rank); });
  Refused("mismatch", [](Rank& r) {
    ncclAllReduce(r.a, r.b, 1, r.rank ? ncclInt32 : ncclFloat32, ncclSum, r.comm, r.stream);
  });
  Refused("mismatch", [](Rank& r) {
    ncclAllReduce(r.a, r.b, 1, ncclFloat32, r.rank ? ncclMax : ncclSum, r.comm, r.stream);
  });
  Refused("mismatch",
          [](Rank& r) { ncclBroadcast(r.a, r.b, 1, ncclFloat32, r.rank, r.comm, r.stream); });
  Refused("mismatch", [](Rank& r) {
    if (r.rank == 0) return r.Sum(r.comm, r.stream);
    ncclAllGather(r.a, r.b, 1, ncclFloat32, r.comm, r.stream);
  });
}

TEST(GpuMocks, TransfersMustPairInOrder) {
  Refused("mismatch", [](Rank& r) {
    for (const size_t count : {1, 2}) r.rank == 0 ? r.Send(count) : r.Recv(3 - count);
  });
  Refused("send to self", [](Rank& r) { ncclSend(r.a, 1, ncclFloat32, r.rank, r.comm, r.stream); });
}

TEST(GpuMocks, AnEmptyCollectiveIsDroppedButAnEmptySendNeedsAPartner) {
  Allowed([](Rank& r) {
    if (r.rank == 0) r.Sum(r.comm, r.stream, 0);
  });
  Refused("hang", [](Rank& r) {
    LosePatience();
    if (r.rank == 0) r.Send(0);
  });
}

TEST(GpuMocks, ArgumentsMustBeKnown) {
  Refused("outside its communicator",
          [](Rank& r) { ncclSend(r.a, 1, ncclFloat32, 2, r.comm, r.stream); });
  Refused("outside its communicator",
          [](Rank& r) { ncclBroadcast(r.a, r.b, 1, ncclFloat32, -1, r.comm, r.stream); });
  Refused("no known type", [](Rank& r) {
    ncclAllGather(r.a, r.b, 1, static_cast<ncclDataType_t>(14), r.comm, r.stream);
  });
  Refused("does not exist", [](Rank& r) { r.Sum(nullptr, r.stream); });
  Refused("avg does not exist before NCCL 2.10.3",
          [](Rank& r) { ncclAllReduce(r.a, r.b, 1, ncclFloat32, ncclAvg, r.comm, r.stream); },
          {{mocks::kNcclVersionVariable, "2.9.9"}});
}

TEST(GpuMocks, BuffersMustBeDeviceMemoryLargeEnoughAndAlive) {
  Refused("not device memory", [](Rank& r) {
    float on_host = 0;
    ncclAllReduce(&on_host, r.b, 1, ncclFloat32, ncclSum, r.comm, r.stream);
  });
  Refused("its buffer ends", [](Rank& r) { r.Sum(r.comm, r.stream, kFloats + 1); });
  Refused("its buffer ends",
          [](Rank& r) { ncclAllGather(r.a, r.b, kFloats, ncclFloat32, r.comm, r.stream); });
  Refused("not device memory", [](Rank& r) {
    CudaDriver::Load()->MemFree(reinterpret_cast<CUdeviceptr>(r.a));
    r.Sum(r.comm, r.stream);
  });
  Allowed([](Rank& r) {
    ncclBroadcast(r.rank == 0 ? r.a : nullptr, r.b, 1, ncclFloat32, 0, r.comm, r.stream);
    ncclReduce(r.a, r.rank == 0 ? r.b : nullptr, 1, ncclFloat32, ncclSum, 0, r.comm, r.stream);
  });
}

TEST(GpuMocksDeathTest, TheHostCannotTouchDeviceMemory) {
  EXPECT_DEATH(
      {
        const std::unique_ptr<Gpu> gpu = OpenGpu(GpuVendor::kNvidia, 0).value();
        const GpuAddress address = gpu->Allocate(Bytes(4)).value();
        std::fputs("allocated", stderr);
        *reinterpret_cast<volatile int*>(address) = 1;
      },
      "allocated");
}

TEST(GpuMocks, BuffersMayOverlapOnlyInPlace) {
  Allowed([](Rank& r) {
    ncclAllReduce(r.a, r.a, 4, ncclFloat32, ncclSum, r.comm, r.stream);
    ncclAllGather(r.a + 4 * r.rank, r.a, 4, ncclFloat32, r.comm, r.stream);
    ncclReduceScatter(r.a, r.a + 4 * r.rank, 4, ncclFloat32, ncclSum, r.comm, r.stream);
  });
  Refused("overlap",
          [](Rank& r) { ncclAllReduce(r.a, r.a + 1, 4, ncclFloat32, ncclSum, r.comm, r.stream); });
  Refused("overlap", [](Rank& r) { ncclAllGather(r.a, r.a, 4, ncclFloat32, r.comm, r.stream); });
  Refused("overlap",
          [](Rank& r) { ncclReduceScatter(r.a, r.a, 4, ncclFloat32, ncclSum, r.comm, r.stream); });
#if NCCL_VERSION_CODE >= 22803
  Refused("overlap", [](Rank& r) { ncclAlltoAll(r.a, r.a, 4, ncclFloat32, r.comm, r.stream); });
#endif
  Refused("one buffer in one group", [](Rank& r) {
    ncclGroupStart();
    r.Recv();
    r.Recv();
  });
}

TEST(GpuMocks, WorkReachesTheStreamAtTheOutermostGroupEnd) {
  Refused("would overtake", [](Rank& r) {
    ncclGroupStart();
    r.Swap(r.comm);
    r.Record(r.stream);
  });
  Refused("without ncclGroupStart", [](Rank&) {
    ncclGroupStart();
    std::thread(ncclGroupEnd).join();
  });
}

TEST(GpuMocks, AGroupOnTwoStreamsJoinsThem) {
  Allowed([](Rank& r) {
    r.Write(r.a, r.rank);
    ncclGroupStart();
    r.Send();
    ncclRecv(r.b, 1, ncclFloat32, r.peer, r.comm, r.stream2);
    ncclGroupEnd();
    EXPECT_EQ(r.Read(r.b, r.stream2), r.peer);
  });
}

TEST(GpuMocks, RanksMustKeepOneOrderOverAllCommunicators) {
  const auto crossed = [](bool grouped) {
    return [=](Rank& r) {
      if (grouped) ncclGroupStart();
      r.Sum(r.rank == 0 ? r.comm : r.comm2, r.stream);
      ncclAllReduce(r.c, r.c, 1, ncclFloat32, ncclSum, r.rank == 0 ? r.comm2 : r.comm, r.stream2);
      if (grouped) ncclGroupEnd();
    };
  };
  Refused("different orders", crossed(true));
  Refused("different orders", crossed(false));
  Allowed(crossed(false), {{mocks::kAnyOrderVariable, "1"}});
}

TEST(GpuMocks, InitMustNotShareAGroupWithCommunication) {
  Refused("shares a group", [](Rank& r) {
    ncclGroupStart();
    r.Send();
    ncclCommInitRank(&r.comm2, 2, r.SharedId(), r.rank);
  });
}

TEST(GpuMocks, OnlyOneThreadMayIssueAtATime) {
  Refused("two threads", [](Rank& r) {
    ncclGroupStart();
    r.Send();
    std::thread([&] {
      Must(r.gpu->UseOnThisThread());
      r.Sum(r.comm2, r.stream2);
    }).join();
  });
  Refused("without a current context", [](Rank& r) { std::thread([&] { r.Send(); }).join(); });
}

TEST(GpuMocks, ANonBlockingCommunicatorMustBePolled) {
  const auto settled = [](Rank& r) {
    ncclComm_t comm = r.NonBlockingCommunicator();
    EXPECT_EQ(Rank::Settle(comm), ncclSuccess);
    return comm;
  };
  Allowed([&](Rank& r) {
    ncclComm_t comm = settled(r);
    r.Sum(comm, r.stream);
    EXPECT_EQ(Rank::Settle(comm), ncclSuccess);
  });
  Refused("still in progress", [](Rank& r) { r.Sum(r.NonBlockingCommunicator(), r.stream); });
  Refused("would overtake", [&](Rank& r) { r.Sum(settled(r), r.stream); });
  Refused("mixes blocking", [&](Rank& r) {
    ncclComm_t comm = settled(r);
    ncclGroupStart();
    r.Send();
    r.Sum(comm, r.stream);
  });
}

TEST(GpuMocks, AFirstUseBlocksTheHost) {
  const auto new_size_on_one_rank = [](Rank& r) {
    LosePatience();
    if (r.rank == 0) r.Sum(r.comm, r.stream, kFloats);
  };
  Refused("blocks the host", new_size_on_one_rank);
  Refused("blocks the host", [](Rank& r) {
    ncclCommInitRank(&r.comm, 2, r.SharedId(), r.rank);
    LosePatience();
    r.Send();
  });
}

TEST(GpuMocks, NothingMayWaitForTheWholeGpuWhileNcclRuns) {
  const auto in_flight = [](const std::string& rule, const std::function<void(Rank&)>& then) {
    Refused(rule, [&](Rank& r) {
      r.Sum(r.comm, r.stream);
      then(r);
    });
  };
  in_flight("allocating", [](Rank& r) { Must(r.gpu->Allocate(Bytes(1)).status()); });
  in_flight("allocating", [](Rank& r) { Must(r.gpu->AllocatePinned(Bytes(1)).status()); });
  in_flight("freeing",
            [](Rank& r) { CudaDriver::Load()->MemFree(reinterpret_cast<CUdeviceptr>(r.c)); });
  in_flight("first launch", [](Rank& r) { Must(r.gpu->Delay(Nanos(1), Rank::Handle(r.stream))); });
  in_flight("before its streams are drained", [](Rank& r) { ncclCommDestroy(r.comm); });
}

TEST(GpuMocks, StreamsAndEventsMustBeUsedAsTheDriverAsks) {
  Refused("default stream", [](Rank& r) { r.Sum(r.comm, nullptr); });
  Refused("CU_STREAM_NON_BLOCKING",
          [](Rank& r) { CudaDriver::Load()->StreamCreate(&r.stream, CU_STREAM_DEFAULT); });
  Refused("without timing", [](Rank& r) { Must(r.gpu->TimeBetween(r.event, r.event).status()); });
  Refused("never recorded", [](Rank& r) {
    Must(r.gpu->WaitFor(r.gpu->CreateEvent(EventUse::kOrdering).value(), Rank::Handle(r.stream)));
  });
  Refused("not pinned memory", [](Rank& r) {
    std::byte pageable[4];
    Must(r.gpu->Download(Rank::Handle(r.a), pageable, Rank::Handle(r.stream)));
  });
  Refused("host function", [](Rank& r) {
    const auto record = [](void* rank) { static_cast<Rank*>(rank)->Record(nullptr); };
    Must(r.gpu->CallOnHost(record, &r, Rank::Handle(r.stream)));
  });
}

TEST(GpuMocks, RanksMustNotShareAGpu) {
  Refused("share a GPU", [](Rank&) {}, {{mocks::kGpuCountVariable, "1"}});
}

TEST(GpuMocks, ALostPeerIsAnAsynchronousErrorAndHoldsTheStreamUntilAbort) {
  Allowed([](Rank& r) {
    if (r.rank == 0) {
      r.Sum(r.comm, r.stream);
      r.Record(r.stream);
      while (Rank::Settle(r.comm) == ncclSuccess) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
      EXPECT_EQ(Rank::Settle(r.comm), ncclRemoteError);
      EXPECT_FALSE(r.gpu->HasHappened(r.event).value());
    }
    EXPECT_EQ(ncclCommAbort(r.comm), ncclSuccess);
  });
}

absl::StatusOr<GpuGraph> Capture(Rank& r, const std::function<void()>& queue_work) {
  return r.gpu->Capture(Rank::Handle(r.stream), [&] {
    queue_work();
    return absl::OkStatus();
  });
}

GpuGraph CaptureSum(Rank& r) {
  return Capture(r, [&] { r.Sum(r.comm, r.stream); }).value();
}

TEST(GpuMocks, EnforceCudasRulesForCapture) {
  Allowed([](Rank& r) {
    const auto unjoined = Capture(r, [&] {
      r.Record(r.stream);
      Must(r.gpu->WaitFor(r.event, Rank::Handle(r.stream2)));
      Must(r.gpu->Fill(Rank::Handle(r.c), std::byte{0}, Bytes(1), Rank::Handle(r.stream2)));
    });
    EXPECT_THAT(Message(unjoined.status()), testing::HasSubstr("CAPTURE_UNJOINED"));
  });
  const auto refused_in_capture = [](const char* rule, const std::function<void(Rank&)>& body) {
    Refused(rule, [&](Rank& r) { Must(Capture(r, [&] { body(r); }).status()); });
  };
  refused_in_capture("allocating memory is not allowed",
                     [](Rank& r) { Must(r.gpu->Allocate(Bytes(1)).status()); });
  refused_in_capture("asking about an event is not allowed", [](Rank& r) { r.Drain(r.stream2); });
  refused_in_capture("crosses the boundary",
                     [](Rank& r) { Must(r.gpu->WaitFor(r.event, Rank::Handle(r.stream))); });
  Refused("only an edge of a graph", [](Rank& r) {
    Must(Capture(r, [&] { r.Record(r.stream); }).status());
    Must(r.gpu->HasHappened(r.event).status());
  });
}

TEST(GpuMocks, EnforceNcclsRulesForCapture) {
  Refused("in a graph", [](Rank& r) {
    if (r.rank == 0) return r.Sum(r.comm, r.stream);
    Must(r.gpu->LaunchGraph(CaptureSum(r), Rank::Handle(r.stream)));
  });
  Refused("may overlap other work on its communicator", [](Rank& r) {
    const GpuGraph graph = CaptureSum(r);
    ncclAllReduce(r.c, r.c, 1, ncclFloat32, ncclSum, r.comm, r.stream2);
    Must(r.gpu->LaunchGraph(graph, Rank::Handle(r.stream)));
  });
  Refused("mixes captured streams and others", [](Rank& r) {
    Must(Capture(r, [&] {
           ncclGroupStart();
           r.Sum(r.comm, r.stream);
           ncclAllReduce(r.c, r.c, 1, ncclFloat32, ncclSum, r.comm, r.stream2);
           ncclGroupEnd();
         }).status());
  });
  Refused("while a graph that uses it exists", [](Rank& r) {
    CaptureSum(r);
    ncclCommDestroy(r.comm);
  });
  Refused("before NCCL 2.9.6", CaptureSum, {{mocks::kNcclVersionVariable, "2.8.4"}});
}

}  // namespace
}  // namespace commreplay
