// A suite that fails in many ways, for gtest_test.py. A test's name starts with what opflake must say of it.
#include <gtest/gtest-spi.h>
#include <opflake/gtest.hpp>

#include <array>
#include <stdexcept>
#include <thread>

namespace {

using Floats = std::vector<float>;
using opflake::gtest::Bf16;
using opflake::gtest::F16;

// 1 + 1e-8 + 1e-8 and so on: the sum in f32 is 1.
testing::AssertionResult sum_near(float actual) {
  Floats terms(21, 1e-8F);
  terms[0] = 1;
  return opflake::gtest::op_near("reduce_sum", {{"axes", {0}}, {"keepdims", false}}, {{"src", terms}}, actual,
                                 1.0000002, {0, 1e-7});
}

testing::AssertionResult rounding() { return sum_near(1); }
testing::AssertionResult fault() { return sum_near(1.0001F); }

TEST(Passes, WithinItsBound) {
  const Floats x{-1, 2, NAN, INFINITY}, y{0, 2, NAN, INFINITY};
  ASSERT_OP_NEAR("relu", {}, {{"src", x}}, y, y, {});
}

TEST(Passes, WhereTheFailureIsExpected) { EXPECT_NONFATAL_FAILURE(EXPECT_TRUE(fault()), "exceeds"); }

TEST(Cleared, Once) { EXPECT_TRUE(rounding()); }

TEST(Cleared, InSeveralThreads) {
  std::thread other([] { EXPECT_TRUE(rounding()); });
  EXPECT_TRUE(rounding());
  EXPECT_TRUE(rounding()) << "with a message";
  other.join();
}

TEST(Cleared, AtATieBetweenTwoSteps) {
  const std::array<std::uint8_t, 2> x{{13, 9}};
  const std::vector<std::int8_t> w{5, 5, 0, -10};
  const std::vector<std::uint8_t> actual{9, 3}, expected{10, 3};
  EXPECT_OP_NEAR("matmul", {},
                 {{"src", {x, {1, 2}}}, {"weights", {w, {2, 2}}}, {"src_scale", 0.1}, {"dst_zero_point", 3}}, actual,
                 expected, {}, {{"relu"}});
}

TEST(Cleared, InSixteenBits) {
  const Bf16 third[] = {{0x3eab}}, below[] = {{0x3eaa}};
  const F16 three[] = {{0x4200}};
  ASSERT_OP_NEAR("reciprocal", {}, {{"src", {three, {1}}}}, {below, {1}}, {third, {1}}, {});
}

class ClearedWith : public testing::TestWithParam<int> {};
TEST_P(ClearedWith, AParameter) { EXPECT_TRUE(rounding()); }
INSTANTIATE_TEST_SUITE_P(Cleared, ClearedWith, testing::Values(1, 2));

template <class Real>
class ClearedOf : public testing::Test {};
TYPED_TEST_SUITE(ClearedOf, float, );
TYPED_TEST(ClearedOf, AType) { EXPECT_TRUE(rounding()); }

TEST(Wrong, Once) { EXPECT_TRUE(fault()); }

TEST(Wrong, AmongRounding) {
  EXPECT_TRUE(rounding());
  EXPECT_TRUE(fault());
  EXPECT_TRUE(rounding());
}

TEST(Wrong, WithNan) { EXPECT_TRUE(sum_near(NAN)); }

TEST(Wrong, InChannelsLast) {
  const Floats x{1, 3, 5, 7}, pooled{3, 7}, first{1, 5};
  EXPECT_OP_NEAR("max_pool", {{"kernel_shape", {1, 2}}}, {{"src", {x, {1, 2, 1, 2}, "channels_last"}}},
                 {first, {1, 2, 1, 1}, "channels_last"}, pooled, {});
}

TEST(Held, ByAnotherAssertion) {
  EXPECT_TRUE(rounding());
  EXPECT_NEAR(1.0, 1.0000001, 1e-8);
}

TEST(Held, ByAnException) {
  EXPECT_TRUE(rounding());
  throw std::runtime_error("after it");
}

class HeldBy : public testing::Test {
  void TearDown() override { ADD_FAILURE(); }
};
TEST_F(HeldBy, ItsTearDown) { EXPECT_TRUE(rounding()); }

TEST(Held, ByTooManyCases) {
  for (int i = 0; i < 33; ++i) EXPECT_TRUE(rounding());
}

TEST(Held, ByAnOpThatOpflakeLacks) {
  EXPECT_TRUE(rounding());
  EXPECT_OP_NEAR("bessel", {}, {{"src", 1.0F}}, 1.0F, 1.0000001F, {});
}

TEST(Held, ByAShortOutput) { EXPECT_OP_NEAR("relu", {}, {{"src", Floats{1, 2}}}, Floats{1}, Floats{1, 2}, {}); }

}  // namespace
