// A GoogleTest program that goes wrong in the way that FAULT names.
#include <gtest/gtest.h>

#include <cstdlib>
#include <string_view>
#include <thread>

namespace {

bool has_fault(std::string_view name) {
  const char* fault = std::getenv("FAULT");
  return fault && fault == name;
}

struct Device : testing::Environment {
  void TearDown() override { EXPECT_FALSE(has_fault("tear-down")); }
};

struct Kernels : testing::Test {
  static void SetUpTestSuite() { ASSERT_FALSE(has_fault("set-up")); }
};

TEST_F(Kernels, Relu) {
  // In a thread, so that no stale pointer on this stack keeps it reachable.
  if (has_fault("leak")) std::thread([] { EXPECT_NE(std::malloc(64), nullptr); }).join();
  EXPECT_FLOAT_EQ(has_fault("wrong") ? 2.0F : 1.0F, 1.0F);
}

TEST(Shapes, Broadcast) { EXPECT_EQ(2 * 3, 6); }

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  testing::AddGlobalTestEnvironment(new Device);
  return RUN_ALL_TESTS();
}
