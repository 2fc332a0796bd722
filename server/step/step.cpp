#include "server/step/step.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include "server/rerun/suite.hpp"
#include "server/step/margins.hpp"
#include "server/step/reports.hpp"
#include "storage/model/errors.hpp"

namespace opflake::step {
namespace {

namespace fs = std::filesystem;

// As shells have it.
constexpr int kNotStarted = 127;

auto word_like(std::vector<std::string>& words, const char* pattern) {
  const RE2 wanted(pattern);
  return std::ranges::find_if(words, [&](const std::string& word) { return RE2::FullMatch(word, wanted); });
}

// A report that the user asks for stays theirs, and is found like any other.
void ask_for_report(Launch& launch, const fs::path& scratch, const fs::path& reports) {
  std::vector<std::string>& words = launch.argv;
  const auto has = [&](const char* pattern) { return word_like(words, pattern) != words.end(); };
  const std::string file = reports / "report.xml";
  switch (rerun::kind_of(words)) {
    case rerun::RunnerKind::pytest: {
      // With these, Python would not find the plugin.
      const auto pytest = word_like(words, R"((.*/)?(-m)?py\.?test(-3)?)");
      if (std::min(word_like(words, "PYTHONPATH=.*|-[A-Za-z]*[IE][A-Za-z]*"), pytest) != pytest) {
        if (!has("--junit-?xml.*")) words.insert(pytest + 1, "--junitxml=" + file);
        return;
      }
      rerun::add_pytest_plugin(launch, scratch);
      launch.environment["PYTEST_PLUGINS"] += ",opflake_report";
      launch.environment.insert_or_assign("OPFLAKE_RECORD", std::string("1"));
      launch.environment["OPFLAKE_MARGINS"] = scratch / "margins";
      launch.environment["OPFLAKE_REPORTS"] = reports;
      return;
    }
    case rerun::RunnerKind::gtest:
      if (!has("--gtest_output=.*") && !std::getenv("GTEST_OUTPUT")) words.push_back("--gtest_output=xml:" + file);
      return;
    case rerun::RunnerKind::ctest:
      if (!has("--output-junit.*")) words.insert(word_like(words, "(.*/)?ctest") + 1, {"--output-junit", file});
      return;
    default:
      return;
  }
}

std::vector<fs::path> files_in(const fs::path& folder) {
  std::vector<fs::path> files(fs::directory_iterator(folder), {});
  std::ranges::sort(files);
  return files;
}

}  // namespace

StepResult run_step(const StepOptions& options, const TempDir& scratch, const HeldSignals& signals) {
  const fs::path reports = scratch.path() / "reports";
  const fs::path cases = scratch.path() / "cases";
  fs::create_directory(reports);
  fs::create_directory(cases);
  // By the clock that files are stamped with, which lags the system's.
  const fs::file_time_type start = fs::last_write_time(reports);

  Launch launch{.argv = options.command};
  ask_for_report(launch, scratch.path(), reports);
  if (options.tensors) launch.environment["OPFLAKE_CASES"] = cases;
  StepResult result;
  try {
    result.run = pass_through(std::move(launch), signals);
  } catch (const InputError& error) {
    result.run = {.exit = {kNotStarted}, .output = fmt::format("opflake: {}\n", error.what())};
    fmt::print(stderr, "{}", result.run.output);
  }

  result.margins = margins_in(scratch.path() / "margins");
  result.files = files_in(reports);
  std::vector<fs::path> places(options.report_places.begin(), options.report_places.end());
  if (result.files.empty()) {
    std::vector<std::string> words = options.command;
    if (const char* output = std::getenv("GTEST_OUTPUT")) words.emplace_back(output);
    std::ranges::copy(places_named_in(words), std::back_inserter(places));
    places.insert(places.end(), {".", "bazel-testlogs/"});
  }
  std::ranges::copy(reports_written(places, start), std::back_inserter(result.files));
  std::ranges::copy(files_in(cases), std::back_inserter(result.files));
  return result;
}

}  // namespace opflake::step
