#include "replay/experiment/tune/confirmation.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/scripted_trials.h"

namespace commreplay {
namespace {

// The candidate halves the usual launch. Each side has one launch of three times its usual length,
// in the round given.
Confirmation Confirmed(int32_t of_default, int32_t of_candidate) {
  ScriptedTrials trials([&](const Round& round, const Variant& variant) {
    const bool is_default = variant.name == kDefaultVariant;
    const bool is_slow = round.number == (is_default ? of_default : of_candidate);
    return Takes((is_default ? 100 : 50) * (is_slow ? 3 : 1));
  });
  return Confirm({.name = "tuned"}, "", {}, trials).value();
}

TEST(Confirm, RecommendsNothingWithSlowLaunchesOnItsSideOnly) {
  constexpr int32_t kNever = -1;
  EXPECT_TRUE(Confirmed(kNever, kNever).beats_default());
  const Confirmation lopsided = Confirmed(kNever, 3);
  EXPECT_FALSE(lopsided.beats_default());
  EXPECT_THAT(lopsided.answer,
              testing::HasSubstr("1 of the candidate's 20 launches (5%) was slow"));
  EXPECT_TRUE(Confirmed(12, 3).beats_default());
  EXPECT_TRUE(Confirmed(3, kNever).beats_default());
}

TEST(Confirm, AcceptsASlowLaunchThatStillBeatsTheDefault) {
  ScriptedTrials trials([&](const Round& round, const Variant& variant) {
    return Takes(variant.name == kDefaultVariant ? 100 : round.number == 3 ? 60 : 20);
  });
  EXPECT_TRUE(Confirm({.name = "tuned"}, "", {}, trials).value().beats_default());
}

}  // namespace
}  // namespace commreplay
