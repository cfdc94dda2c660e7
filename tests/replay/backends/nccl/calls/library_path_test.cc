#include "replay/backends/nccl/settings/library_path.h"

#include <fstream>

#include "gmock/gmock.h"
#include "tests/support/files.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class LibraryPath : public testing::Test {
 protected:
  std::string Path(const std::string& name) const { return scratch_.path() / name; }

  std::string Make(const std::string& name) const {
    std::filesystem::create_directories((scratch_.path() / name).parent_path());
    std::ofstream(Path(name)) << name;
    return Path(name);
  }

  // The file, or the refusal.
  std::string Resolve(const std::string& name, GpuVendor vendor = GpuVendor::kNvidia) const {
    const absl::StatusOr<std::string> file = ResolveLibrary(Path(name), vendor);
    EXPECT_TRUE(file.ok() || IsInputError(file.status()));
    return file.ok() ? *file : Message(file.status());
  }

  const ScratchDirectory scratch_;
};

TEST_F(LibraryPath, FindsAWheelFromAnyPartOfItsEnvironment) {
  const std::string file = Make("env/lib/python3.11/site-packages/nvidia/nccl/lib/libnccl.so.2");
  std::filesystem::create_directory_symlink("lib", Path("env/lib64"));
  std::filesystem::create_directory(Path("env/bin"));
  std::filesystem::create_symlink(Make("system/bin/python3"), Path("env/bin/python"));
  for (const char* given : {"env", "env/bin/python", "env/lib/python3.11/site-packages",
                            "env/lib/python3.11/site-packages/nvidia/nccl"}) {
    EXPECT_EQ(Resolve(given), file);
  }
}

TEST_F(LibraryPath, FindsEachVendorsOwn) {
  const std::string rccl = Make("env/lib/python3.12/site-packages/torch/lib/librccl.so");
  const std::string nccl = Make("env/lib/libnccl.so.2.21.5");
  Make("env/lib/libnccl-net.so");
  EXPECT_EQ(Resolve("env", GpuVendor::kAmd), rccl);
  EXPECT_EQ(Resolve("env"), nccl);
}

TEST_F(LibraryPath, RefusesNoneAndSeveral) {
  Make("env/bin/python");
  EXPECT_THAT(Resolve("env"), HasSubstr("no libnccl.so.2 is in"));
  const std::string conda = Make("env/lib/libnccl.so.2");
  const std::string wheel = Make("env/lib/python3.11/site-packages/nvidia/nccl/lib/libnccl.so.2");
  EXPECT_THAT(Resolve("env"), AllOf(HasSubstr("2 copies"), HasSubstr(conda), HasSubstr(wheel)));
  EXPECT_THAT(Resolve("other"), HasSubstr("no such file or folder"));
}

}  // namespace
}  // namespace commreplay
