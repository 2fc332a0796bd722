#include "server/rerun/runner_syntax.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <ranges>

#include "server/system/files.hpp"

namespace opflake::rerun {
namespace {

std::vector<ListedTest> read_gtest_list(const std::string& output) {
  static const RE2 kSuite(R"((\S+\.)(?: .*)?)"), kTest(R"(  (\S+)(?: .*)?)");
  std::vector<ListedTest> tests;
  std::string suite, test;
  for (const auto range : std::views::split(output, '\n')) {
    const std::string line(range.begin(), range.end());
    if (RE2::FullMatch(line, kSuite, &suite) || suite.empty() || !RE2::FullMatch(line, kTest, &test)) continue;
    tests.push_back({suite + test, suite + test});
  }
  return tests;
}

CommandWords select_gtests(const CommandWords& ids, const std::filesystem::path& spare) {
  constexpr std::size_t kMostArgumentBytes = 100'000;  // Linux takes 128 KiB
  const std::string filter = fmt::format("--gtest_filter={}", fmt::join(ids, ":"));
  if (filter.size() <= kMostArgumentBytes) return {filter};
  write_file(spare, filter);
  return {"--gtest_flagfile=" + spare.string()};
}

CommandWords gtest_pass(const Suite& suite) {
  CommandWords words{"--gtest_color=no"};
  // Older versions refuse these, so they are undone only where the command has them.
  for (const std::string flag : {"--gtest_brief", "--gtest_fail_fast"}) {
    if (std::ranges::any_of(suite.command, [&](const std::string& word) { return word.starts_with(flag); }))
      words.push_back(flag + "=0");
  }
  return words;
}

std::optional<ProgressLine> read_gtest_progress(const std::string& line) {
  static const RE2 kMark(R"(\[ +(RUN|OK|FAILED|SKIPPED) +\] ([^\s,]+))");
  std::string word, test;
  if (!RE2::PartialMatch(line, kMark, &word, &test)) return std::nullopt;
  if (word == "RUN") return ProgressLine{test};
  return ProgressLine{test, word == "OK" ? Outcome::pass : word == "FAILED" ? Outcome::fail : Outcome::skip};
}

std::vector<ListedTest> read_ctest_list(const std::string& output) {
  static const RE2 kTest(R"((?m)^ *Test +#\d+: (.*?)(?: \(Disabled\))?$)");
  std::vector<ListedTest> tests;
  re2::StringPiece rest(output);
  for (std::string name; RE2::FindAndConsume(&rest, kTest, &name);) tests.push_back({name, RE2::QuoteMeta(name)});
  return tests;
}

CommandWords select_ctests(const CommandWords& ids, const std::filesystem::path&) {
  return {"-R", fmt::format("^({})$", fmt::join(ids, "|"))};
}

CommandWords ctest_pass(const Suite& suite) {
  CommandWords words{"--output-on-failure"};
  const auto add_unless_given = [&](std::string_view pattern, const char* option, std::int64_t value) {
    const RE2 given(fmt::format("(?:{}).*", pattern));
    if (std::ranges::none_of(suite.command, [&](const std::string& word) { return RE2::FullMatch(word, given); }))
      words.insert(words.end(), {option, std::to_string(value)});
  };
  add_unless_given("--timeout", "--timeout", suite.timeout.count());
  add_unless_given("-j|--parallel", "-j", suite.jobs);
  return words;
}

std::optional<ProgressLine> read_ctest_progress(const std::string& line) {
  static const RE2 kResult(R"( *\d+/\d+ +Test +#\d+: (.*?) \.+(?: +(Passed)|[^*]*\*\*\*(.*?)) +[\d.]+ sec\s*)");
  std::string test, passed, status;
  if (!RE2::FullMatch(line, kResult, &test, &passed, &status)) return std::nullopt;
  if (!passed.empty()) return ProgressLine{test, Outcome::pass};
  if (status.starts_with("Skipped") || status.find("Disabled") != std::string::npos)
    return ProgressLine{test, Outcome::skip};
  return ProgressLine{test, status.starts_with("Timeout") ? Outcome::timeout : Outcome::fail};
}

constexpr RunnerSyntax kGtest{"--gtest_list_tests",
                              read_gtest_list,
                              select_gtests,
                              [](const std::string& file) { return CommandWords{"--gtest_output=xml:" + file}; },
                              gtest_pass,
                              read_gtest_progress,
                              false};
constexpr RunnerSyntax kCtest{
    "--show-only", read_ctest_list,
    select_ctests, [](const std::string& file) { return CommandWords{"--output-on-failure", "--output-junit", file}; },
    ctest_pass,    read_ctest_progress,
    true};

}  // namespace

const RunnerSyntax* syntax_of(RunnerKind kind) {
  return kind == RunnerKind::gtest ? &kGtest : kind == RunnerKind::ctest ? &kCtest : nullptr;
}

}  // namespace opflake::rerun
