// A suite with one test of each kind that `opflake rerun` tells apart.
#include <gtest/gtest.h>
#include <xmmintrin.h>

#include <cfloat>
#include <csignal>

TEST(Sample, Passes) { EXPECT_NEAR(0.5 + 0.25, 0.75, 1e-9); }
TEST(Sample, Skips) { GTEST_SKIP(); }
TEST(Sample, IsWrong) { EXPECT_NEAR(1.5, 0.25, 1e-5); }
TEST(Sample, NeedsAvx) { EXPECT_TRUE(__builtin_cpu_supports("avx")); }
TEST(Sample, DrawsInputs) { EXPECT_NE(testing::UnitTest::GetInstance()->random_seed() % 3, 0); }
TEST(Sample, Crashes) { std::raise(SIGSEGV); }

TEST(Later, FlushesToZero) { _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON); }
TEST(Later, NeedsSubnormals) {
  const volatile float least = FLT_MIN;
  EXPECT_GT(least / 2, 0);
}
