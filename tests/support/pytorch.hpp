#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

namespace opflake::test {

/// For tests that need PyTorch and current pytest. They are skipped unless tests/pytorch runs them, which it does if
/// they have PyTorch in their names.
class PyTorch : public testing::Test {
 protected:
  void SetUp() override {
    const char* found = std::getenv("OPFLAKE_TORCH_PYTHON");
    if (found == nullptr) GTEST_SKIP() << "needs PyTorch: run tests/pytorch";
    python = found;
  }

  std::string python;
};

}  // namespace opflake::test
