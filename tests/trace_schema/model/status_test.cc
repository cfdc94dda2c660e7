#include "trace_schema/model/status.h"

#include "gtest/gtest.h"

namespace commreplay {
namespace {

TEST(Errors, WithoutACodeOfTheirOwnHaveThatOfTheirKind) {
  EXPECT_EQ(CodeOf(InputError("out of memory")), ErrorCode::kBadInput);
  EXPECT_EQ(CodeOf(RunError("out of memory")), ErrorCode::kRunFailed);
}

TEST(Errors, KeepTheirCodeAndKindWhenReworded) {
  const absl::Status error = InContext(WithCode(ErrorCode::kOutOfMemory, InputError("b")), "a");
  EXPECT_EQ(Message(error), "a: b");
  EXPECT_EQ(CodeOf(error), ErrorCode::kOutOfMemory);
  EXPECT_TRUE(IsInputError(error));
}

}  // namespace
}  // namespace commreplay
