#include "server/analysis/log/next_step.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include <ranges>

#include "server/shell/quoting.hpp"
#include "storage/model/report.hpp"

namespace opflake::analysis {
namespace {

std::string benchdnn_command(std::string_view problem) {
  std::string command = "benchdnn";
  for (const auto word : std::views::split(problem, ' ')) command += " " + shell_word({word.begin(), word.end()});
  return command;
}

// By the test's own name and that of its class or module.
std::string pytest_command(std::string_view path) {
  const std::size_t dot = path.rfind('.');
  if (dot == std::string_view::npos || dot == 0) return "python -m pytest -k " + shell_word(path.substr(dot + 1));
  const std::string_view scope = path.substr(0, dot);
  const std::string_view owner = scope.substr(scope.rfind('.') + 1);
  return "python -m pytest -k " + shell_word(fmt::format("{} and {}", owner, path.substr(dot + 1)));
}

std::string harness_command(std::string_view test, Harness harness) {
  const std::size_t dot = test.rfind('.', test.find_first_of("[( "));
  const std::string_view leaf = test.substr(dot + 1);
  switch (harness) {
    case Harness::doctest:
      return "TEST_PROGRAM " + shell_word(fmt::format("--test-case={}", test));
    case Harness::cargo:
      return "cargo test -- --exact " + shell_word(leaf);
    case Harness::go: {
      const std::size_t end = test.rfind(".Test");
      const std::string_view package = end == std::string_view::npos ? "./..." : test.substr(0, end);
      return fmt::format("go test -count=1 -run {} {}", shell_word(fmt::format("^{}$", test.substr(end + 1))),
                         shell_word(package));
    }
    case Harness::julia:
      return "julia --project -e 'using Pkg; Pkg.test()'";
    case Harness::testthat:
      return "Rscript -e 'testthat::test_local()'";
    case Harness::dotnet:
      return "dotnet test --filter " + shell_word(test.substr(0, test.find('(')));
    case Harness::jest:
      return "npx jest -t " + shell_word(boost::replace_all_copy(std::string(test), " › ", " "));
    case Harness::jvm:
      return "mvn test " + shell_word(dot == std::string_view::npos
                                          ? fmt::format("-Dtest=*#{}", test.substr(0, test.find('(')))
                                          : fmt::format("-Dtest={}#{}", test.substr(0, dot), leaf));
    default:
      return "";
  }
}

// The runner is told from the form of the name, and from the assertion.
std::string test_command(std::string_view test, Framework framework, Harness harness) {
  if (test == kJob) return "TEST_COMMAND";
  if (std::string command = harness_command(test, harness); !command.empty()) return command;
  if (test.starts_with("--")) return benchdnn_command(test);
  if (test.starts_with("//")) return "bazel test " + shell_word(test);
  if (framework == Framework::catch2) return "TEST_PROGRAM " + shell_word(test.substr(0, test.find('/')));
  if (framework == Framework::boost)
    return "TEST_PROGRAM " + shell_word("--run_test=" + boost::replace_all_copy(std::string(test), ".", "/"));

  const std::string_view path = test.substr(0, test.find_first_of("[( "));
  const std::string_view parameters = test.substr(path.size());
  const std::string_view leaf = path.substr(path.rfind('.') + 1);
  const bool dotted = leaf != path;
  const bool gtest = framework == Framework::gtest || harness == Harness::gtest;
  if (leaf.starts_with("test") && !gtest && (dotted || framework != Framework::generic)) return pytest_command(path);
  if (parameters.starts_with('(') && !path.empty()) return "test-backend-ops -o " + shell_word(path);
  if (!parameters.empty() || (dotted && !gtest)) return "TEST_COMMAND";
  return dotted ? "TEST_PROGRAM " + shell_word(fmt::format("--gtest_filter={}", test))
                : "ctest -R " + shell_word(fmt::format("^{}$", test));
}

}  // namespace

std::string rerun_command(std::string_view test, const Evidence& evidence) {
  const Framework framework =
      evidence.comparisons.empty() ? Framework::generic : evidence.comparisons.front().framework;
  const bool seed_is_variable = evidence.seed.starts_with("MXNET_") || evidence.seed.starts_with("PYTHON");
  return fmt::format("{}opflake rerun -- {}", seed_is_variable ? evidence.seed + " " : "",
                     test_command(test, framework, evidence.harness));
}

}  // namespace opflake::analysis
