// Finding the libraries and the GPU, with the mocks and with what this host has of the real ones.

#include <dlfcn.h>

#include <cstdlib>

#include "replay/backends/gpu/cuda_kernels.h"
#include "replay/backends/gpu/cuda_presence.h"
#include "replay/backends/nccl/calls/nccl_library.h"
#include "replay/backends/nccl/nccl_backend.h"
#include "tests/mocks/mocks.h"
#include "tests/replay/backends/nccl/forked_ranks.h"
#include "tests/support/files.h"

namespace commreplay {
namespace {

using testing::AllOf;
using testing::HasSubstr;

// The loader then answers to the library's name with it, as if it were first on its path.
void Preload(const std::string& path) { ASSERT_NE(dlopen(path.c_str(), RTLD_NOW), nullptr); }

bool HasRealGpu() {
  return std::filesystem::exists("/dev/nvidiactl") || std::filesystem::exists("/dev/dxg");
}

void ExpectRefusal(const std::string& library, bool bad_input, const std::string& text,
                   const RankVariables& variables = {}) {
  ExpectRanksPass(
      1,
      [&](Coordinator& ranks) {
        const absl::Status status = OpenNcclBackend({.library = library}, ranks).status();
        EXPECT_EQ(IsInputError(status), bad_input);
        EXPECT_THAT(Message(status), HasSubstr(text));
      },
      variables);
}

TEST(NcclRelease, ReadsBothFormsOfTheVersionCode) {
  EXPECT_EQ(NcclRelease::FromCode(2708).Text(), "2.7.8");
  EXPECT_EQ(NcclRelease::FromCode(20909).Text(), "2.9.9");
  EXPECT_EQ(NcclRelease::FromCode(21212).Text(), "2.12.12");
}

TEST(NcclLoading, TheMocksCountAsAGpuUnlessItIsHidden) {
  const auto expect = [](bool found) {
    return [=](Coordinator& ranks) {
      Preload(mocks::NcclLibrary());
      EXPECT_EQ(HostHasGpu(GpuVendor::kNvidia), found);
      EXPECT_EQ(OpenNcclBackend({}, ranks).ok(), found);
    };
  };
  ExpectRanksPass(1, expect(true));
  for (const char* hidden : {"", "-1", "NoDevFiles"}) {
    ExpectRanksPass(1, expect(false), {{"CUDA_VISIBLE_DEVICES", hidden}});
  }
}

TEST(NcclLoading, SaysWhatIsWrongWithALibraryOrDriver) {
  ExpectRefusal("/nowhere/libnccl.so.2", true, "--library /nowhere/libnccl.so.2 does not load");
  ExpectRefusal("libm.so.6", true, "has no ncclGetVersion, so it is not NCCL");
  ExpectRefusal(mocks::NcclLibrary(), false, "no GPU with CUDA_VISIBLE_DEVICES='99'",
                {{"CUDA_VISIBLE_DEVICES", "99"}});
  ExpectRefusal(mocks::NcclLibrary(), false, "CUDA 11.3 or later",
                {{mocks::kDriverVersionVariable, "11020"}});
  ExpectRefusal(mocks::NcclLibrary(), false, "needs sm_60", {{mocks::kCapabilityVariable, "52"}});
}

TEST(NcclLoading, TheRealLibraryLoadsAndThenWantsAGpu) {
  if (!std::filesystem::exists(COMMREPLAY_REAL_NCCL)) GTEST_SKIP() << "needs the real NCCL";
  ExpectRanksPass(1, [](Coordinator&) {
    CR_ASSERT_OK_AND_ASSIGN(const NcclLibrary nccl,
                            NcclLibrary::Open(COMMREPLAY_REAL_NCCL, GpuVendor::kNvidia));
    EXPECT_EQ(nccl.path(), std::filesystem::canonical(COMMREPLAY_REAL_NCCL));
    EXPECT_FALSE(nccl.is_mock());
    EXPECT_EQ(nccl.features().release.major, 2);
    EXPECT_TRUE(nccl.features().send_recv);
    EXPECT_EQ(nccl.features().all_to_all, nccl.features().release >= nccl_since::kAllToAll);
  });
  if (HasRealGpu()) GTEST_SKIP() << "the rest needs a host without a GPU";
  ExpectRanksPass(1, [](Coordinator& ranks) {
    EXPECT_FALSE(HostHasGpu(GpuVendor::kNvidia));
    const absl::Status status = OpenNcclBackend({.library = COMMREPLAY_REAL_NCCL}, ranks).status();
    EXPECT_FALSE(IsInputError(status));
    EXPECT_THAT(Message(status), AllOf(HasSubstr("no GPU"), HasSubstr("--backend mpi")));
  });
  ExpectRanksPass(1, [](Coordinator& ranks) {
    Preload(mocks::Directory() + "/libcuda.so.1");
    EXPECT_THAT(Message(OpenNcclBackend({.library = COMMREPLAY_REAL_NCCL}, ranks).status()),
                HasSubstr("use both or neither"));
  });
}

TEST(NcclLoading, TheToolkitsStubDriverIsNoGpu) {
  if (!std::filesystem::exists(COMMREPLAY_STUB_DRIVER) || HasRealGpu()) {
    GTEST_SKIP() << "needs the Toolkit's stub driver, and no GPU";
  }
  ExpectRanksPass(1, [](Coordinator& ranks) {
    Preload(COMMREPLAY_STUB_DRIVER);
    EXPECT_FALSE(HostHasGpu(GpuVendor::kNvidia));
    EXPECT_THAT(Message(OpenNcclBackend({}, ranks).status()), HasSubstr("stub, not a driver"));
  });
}

TEST(CudaKernels, Assemble) {
  if (!std::filesystem::exists(COMMREPLAY_PTXAS)) GTEST_SKIP() << "needs ptxas";
  const ScratchDirectory scratch;
  const std::filesystem::path source = scratch.Write("kernels.ptx", kCudaKernels);
  for (const char* gpu : {"sm_75", "sm_80", "sm_90"}) {
    const std::filesystem::path binary = scratch.path() / gpu;
    const std::string command =
        fmt::format("'{}' --warning-as-error -arch {} '{}' -o '{}'", COMMREPLAY_PTXAS, gpu,
                    source.string(), binary.string());
    ASSERT_EQ(std::system(command.c_str()), 0);
    EXPECT_THAT(Contents(binary), AllOf(HasSubstr(".text.delay"), HasSubstr(".text.mark_time")));
  }
}

}  // namespace
}  // namespace commreplay
