#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/support/daemon.hpp"
#include "tests/support/reports.hpp"
#include "tests/support/repository.hpp"

namespace opflake::test {

/// A repository whose pytest suite calls a compiled kernel, and the runner for it.
class BuiltProject : public testing::Test {
 protected:
  static constexpr const char* kSuite = R"(import ctypes
import numpy as np
def twice(x):
    function = ctypes.CDLL("./kernel.so").call
    function.restype = ctypes.c_double
    return function(ctypes.c_double(x))
def test_twice():
    np.testing.assert_allclose(twice(0.5), 1, rtol=0, atol=1e-5)
)";

  void SetUp() override {
    if (!has_sandbox()) GTEST_SKIP() << "bubblewrap does not work here";
    repository_.commits = {repository_.commit(
        "Add the suite",
        {{"suite.py", kSuite},
         {".gitignore", "*.so\n"},
         {"call.cpp", "#include \"kernel.hpp\"\nextern \"C\" double call(double x) { return twice(x); }"}})};
  }

  /// Each build notes its commit in the runner's home folder, and waits while that has a file named "hold".
  std::string runner_config() const {
    return fmt::format(R"([projects.demo.runner]
repository = '{}'
build = 'git rev-parse HEAD >> ~/built; while [ -e ~/hold ]; do sleep 0.1; done; g++ -shared -fPIC -o kernel.so call.cpp'
command = ['/usr/bin/python3', '-m', 'pytest', 'suite.py']
profiles = ['host']
)",
                       repository_.path().string());
  }

  static std::filesystem::path home_in(const std::filesystem::path& data) { return data / "builds/demo/home"; }

  static void hold_builds(const std::filesystem::path& data) {
    create_directories(home_in(data));
    write_file(home_in(data) / "hold", "");
  }

  /// How often the commit was built, or any commit.
  static int builds_of(const std::filesystem::path& data, const std::string& commit = "\n") {
    const std::string built = exists(home_in(data) / "built") ? read_file(home_in(data) / "built") : "";
    int count = 0;
    for (std::size_t at = 0; (at = built.find(commit, at)) != std::string::npos; ++at) ++count;
    return count;
  }

  KernelRepository repository_;
};

}  // namespace opflake::test
