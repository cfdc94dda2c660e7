#include <cstdlib>
#include <thread>

#include "replay/backends/gpu/core_binding.h"
#include "replay/backends/gpu/cuda_driver.h"
#include "tests/support/files.h"

namespace commreplay {
namespace {

using testing::HasSubstr;

constexpr char kCoreList[] = "sys/bus/pci/devices/0000:1b:00.0/local_cpulist";

TEST(CoreBinding, ReadsTheCoresNearADevice) {
  const ScratchDirectory root;
  EXPECT_EQ(CoresNear("0000:1B:00.0", root.path()), std::nullopt);
  root.Write(kCoreList, "0-15,20,64-79\n");
  EXPECT_EQ(FormatCores(CoresNear("0000:1B:00.0", root.path()).value()), "0-15,20,64-79");
  root.Write(kCoreList, "0-99999999\n");
  EXPECT_EQ(CoresNear("0000:1B:00.0", root.path()), std::nullopt);
}

TEST(CoreBinding, NarrowsTheCoresAndNeverWidensThem) {
  const CoreSet allowed = AllowedCores();
  if (allowed.count() < 2) GTEST_SKIP() << "needs two cores";
  size_t first = 0;
  while (!allowed[first]) ++first;
  const ScratchDirectory root;
  std::thread([&] {
    root.Write(kCoreList, fmt::format("{},8000\n", first));
    EXPECT_EQ(BindNear("0000:1B:00.0", root.path()).cores, std::to_string(first));
    root.Write(kCoreList, FormatCores(CoreSet(allowed).reset(first)));
    EXPECT_TRUE(BindNear("0000:1B:00.0", root.path()).far);
    EXPECT_EQ(AllowedCores(), CoreSet().set(first));
  }).join();
}

TEST(RealHip, HasEveryFunctionAndCompilesTheKernels) {
  if (std::getenv("ROCM_PATH") == nullptr) GTEST_SKIP() << "needs ROCM_PATH";
  if (const absl::Status status = LoadHipRuntime().status(); !status.ok()) {
    EXPECT_THAT(Message(status), HasSubstr("finds no GPU"));
  }
  for (const std::string gpu : {"gfx90a", "gfx942", "gfx1100"}) {
    CR_ASSERT_OK_AND_ASSIGN(const std::string code,
                            CompileWithHiprtc({"-DCLOCK_KHZ=100000LL", "--offload-arch=" + gpu}));
    for (const char* kernel : {"delay.kd", "mark_time.kd", "move_mark.kd", "load.kd"}) {
      EXPECT_NE(code.find(kernel), std::string::npos) << kernel;
    }
  }
}

}  // namespace
}  // namespace commreplay
