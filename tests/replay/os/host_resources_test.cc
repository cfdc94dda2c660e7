#include "replay/os/host_resources.h"

#include "tests/support/files.h"

namespace commreplay {
namespace {

TEST(HostResourcesTest, FreeMemoryIsUnknownWhereTheSystemDoesNotSay) {
  EXPECT_EQ(FreeHostMemory(ScratchDirectory().path()), std::nullopt);
}

TEST(HostResourcesTest, TheTightestLimitHoldsAndCachedFilesCountAsFree) {
  const ScratchDirectory root;
  root.Write("proc/meminfo", "MemTotal: 900 kB\nMemAvailable: 100 kB\n");
  root.Write("proc/self/cgroup", "0::/job/step\n");
  root.Write("sys/fs/cgroup/job/step/memory.max", "max\n");
  EXPECT_EQ(FreeHostMemory(root.path()), Bytes(102400));
  root.Write("sys/fs/cgroup/job/memory.max", "5000\n");
  root.Write("sys/fs/cgroup/job/memory.current", "3000\n");
  root.Write("sys/fs/cgroup/job/memory.stat", "anon 2300\ninactive_file 500\nactive_file 200\n");
  EXPECT_EQ(FreeHostMemory(root.path()), Bytes(2700));
}

TEST(HostResourcesTest, ReadsVersionOneGroupsAsAContainerMountsThem) {
  const ScratchDirectory root;
  root.Write("proc/self/cgroup", "4:memory:/docker/1\n3:cpuset:/\n2:cpu,cpuacct:/docker/1\n");
  root.Write("sys/fs/cgroup/memory/memory.limit_in_bytes", "4000\n");
  root.Write("sys/fs/cgroup/memory/memory.usage_in_bytes", "1000\n");
  root.Write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "300000\n");
  root.Write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(FreeHostMemory(root.path()), Bytes(3000));
  EXPECT_EQ(UsableCores(CoreSet(0xff), root.path()), 3);
}

TEST(HostResourcesTest, AQuotaLimitsTheCores) {
  const ScratchDirectory root;
  root.Write("proc/self/cgroup", "0::/\n");
  for (const auto& [quota, cores] : {std::pair{"max 100", 8}, {"250 100", 2}, {"50 100", 1}}) {
    root.Write("sys/fs/cgroup/cpu.max", quota);
    EXPECT_EQ(UsableCores(CoreSet(0xff), root.path()), cores) << quota;
  }
}

}  // namespace
}  // namespace commreplay
