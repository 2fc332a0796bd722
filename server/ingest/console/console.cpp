#include "server/ingest/console/console.hpp"

#include <algorithm>

#include "server/ingest/console/programs.hpp"
#include "server/ingest/text/clean.hpp"
#include "server/ingest/text/scan.hpp"

namespace opflake::ingest {
namespace {

// Settings are the whole log's only if every failure ran under them.
bool all_failed_under(const Report& report, const Machine& settings) {
  return std::ranges::all_of(report.failures, [&](const Failure& failure) {
    return std::ranges::all_of(failure.attempts,
                               [&](const Attempt& attempt) { return same_settings(attempt.machine, settings); });
  });
}

}  // namespace

std::optional<FileReport> read_console(std::string& text, std::string_view program, bool succeeded) {
  ConsoleLog log{.start = text.data(), .succeeded = succeeded};
  Programs programs(log);
  CtestReader ctest(log, programs);
  BazelReader bazel(log, programs);
  for (CleanLines lines(text, program.empty() ? prefix_of_log(text) : ""); lines.next();) {
    // `ctest -V -j` interleaves the programs' output.
    ProgramOutput* own = lines.ctest_number() > 0 ? ctest.output_of(lines.ctest_number()) : nullptr;
    const std::string_view bare = trim(lines.line());
    if (own != nullptr) {
      own->read(lines.line());
    } else if (bare.size() < 8 || bare.size() > 4096 || !(ctest.read(bare) || bazel.read(bare))) {
      programs.main().read(lines.line());
    }
  }
  bazel.end_output();
  programs.settle_expected_output();
  if (!ctest.finish()) programs.main().settle({std::string(program), !program.empty()});
  if (!log.has_failures && !log.hinted_failure.empty()) {
    log.results.add_gaps({.undescribed = log.hinted_failure});
    log.has_tests = true;
  }
  if (!log.has_tests) return std::nullopt;
  if (log.last_failed) log.results.note_ending(Ending::on_failure);
  FileReport report = log.results.take(log.machine.hardware());
  const Machine last = log.machine.current() ? *log.machine.current() : Machine();
  if (all_failed_under(report, last)) report.machine = last;
  return report;
}

}  // namespace opflake::ingest
