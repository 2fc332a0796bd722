#include "server/ingest/console/console.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "server/ingest/console/stream.hpp"
#include "server/ingest/text/clean.hpp"
#include "server/ingest/text/scan.hpp"
#include "server/ingest/text/shorten.hpp"

namespace opflake::ingest {
namespace {

/// Follows ctest and Bazel, which run test programs. A program is a finding only if no test inside it is.
class Programs {
 public:
  explicit Programs(Log& log) : log_(log), main_(log) {}

  void read(std::string_view line, int ctest_number) {
    if (ctest_number > 0) {
      // `ctest -V -j` interleaves the programs' output.
      const auto running = running_.find(ctest_number);
      if (running != running_.end()) return running->second.stream(log_).read(line);
      prefixed_ = true;
    }
    const std::string_view bare = trim(line);
    if (bare.size() < 8 || bare.size() > 4096 || !(read_ctest(bare) || read_bazel(bare))) main_.read(line);
  }

  void finish(std::string_view program) {
    if (pending_) settle_pending();
    const std::string job_end = running_.empty() ? "" : std::string(last_lines(main_.text(), 30));
    const bool main_explains = main_.has_failures() || main_.in_block();
    for (auto& [number, running] : running_) {
      // Without -V, ctest has printed nothing of it.
      if (running.output || !main_explains)
        running.stream(log_).settle({running.name, true, job_end + std::string(kUnfinished)});
    }
    if (running_.empty() || main_explains) main_.settle({std::string(program), !program.empty()});
  }

 private:
  struct Running {
    std::string name;
    std::unique_ptr<Stream> output;

    Stream& stream(Log& log) {
      if (!output) output = std::make_unique<Stream>(log);
      return *output;
    }
  };

  bool read_ctest(std::string_view line) {
    constexpr std::size_t kMostAtOnce = 1024;
    std::int64_t number = 0;
    std::string_view name;
    std::string_view result;
    if (line.front() == 'S' && scan(line, "^Start {}: {}", &number, &name)) {
      settle_pending();
      if (running_.empty()) settle_earlier_output();
      if (running_.size() < kMostAtOnce) running_[number].name = name;
      return log_.has_tests = true;
    }
    if ((is_digit(line.front()) || line.front() == 'T') && has(line, "#") &&
        scan(line, "Test #{}: {}", &number, &name)) {
      const std::size_t end = std::min({name.find(" .."), name.find("***"), name.rfind("  Passed")});
      if (end == std::string_view::npos) return false;
      result = name.substr(std::min(name.find_first_not_of(". ", end), name.size()));
      name = trim(name.substr(0, name.find_last_not_of(". ", end - 1) + 1));
      read_ctest_result(number, std::string(name), result);
      return log_.has_tests = true;
    }
    if (is_digit(line.front()) && scan(line, "^{}% tests passed, {} tests failed", &number, &number)) {
      settle_pending();
      return log_.has_tests = true;
    }
    if (line == "The following tests FAILED:") {
      settle_pending();
      return listing_ = true;
    }
    listing_ = listing_ && scan(line, "^{} - {} ({})", &number, &name, &result);
    if (listing_ && !inner_failures_.contains(name)) settle(main_, {std::string(name), true, ctest_ending(result)});
    return listing_;
  }

  void read_ctest_result(std::int64_t number, std::string name, std::string_view result) {
    settle_pending();
    const auto running = running_.extract(number);
    const bool skipped = has_any(result, {"Skipped", "Disabled"});
    Ending ending{std::move(name), !skipped && !result.starts_with("Passed"), std::string(result)};
    if (skipped) return log_.results.add(std::move(ending.program), Outcome::skipped);
    if (running && running.mapped().output) return settle(*running.mapped().output, ending, true);
    const bool output_seen = std::exchange(prefixed_, false) ||
                             (running && (main_.in_block() || main_.recorded() > 0 || main_.has_failures()));
    if (!output_seen && !running) settle_earlier_output();
    if (output_seen || !ending.failed) return settle(main_, ending, output_seen);
    // With --output-on-failure the output follows.
    main_.set_command(ending.program);
    pending_ = std::move(ending);
  }

  bool read_bazel(std::string_view line) {
    std::string_view name;
    std::string_view result;
    if (line.front() == '=' && scan(line, "^==================== Test output for {}:$", &name)) {
      settle_pending();
      settle_earlier_output();
      whole_runs_ = has(name, " (run ") && !has(name, "shard");
      name = before(name, " (");
      main_.set_command(name);
      pending_ = Ending{std::string(name), has(announced_, name), announced_};
      return bazel_output_ = log_.has_tests = true;
    }
    if (bazel_output_ && line.size() == 80 && is_rule(line, '=')) {
      settle_pending();
      return true;
    }
    if (line.front() == 'F' || line.front() == 'T') {
      if (!line.starts_with("FAIL: //") && !line.starts_with("TIMEOUT: //")) return false;
      announced_ = before(line, " (see");
      return true;
    }
    if ((!line.starts_with("//") && !line.starts_with("@")) || !scan(line, "^{}  {}", &name, &result) ||
        !has(name, "//"))
      return false;
    skip(result, "(cached) ");
    if (!starts_with_any(result, {"PASSED in", "FAILED in", "TIMEOUT in", "FLAKY,", "SKIPPED", "NO STATUS"}))
      return false;
    settle_pending();
    read_bazel_result(std::string(name), result);
    return log_.has_tests = true;
  }

  void read_bazel_result(std::string target, std::string_view result) {
    if (starts_with_any(result, {"SKIPPED", "NO STATUS"})) return log_.results.add(std::move(target), Outcome::skipped);
    const bool passed = result.starts_with("PASSED");
    if (!passed && inner_failures_[target].empty()) {
      settle_earlier_output();
      const std::string words = result.starts_with("TIMEOUT") ? "TIMEOUT: " + target : std::string(result);
      settle(main_, {target, true, unjudged_output_[target] + words});
    }
    if (passed || result.starts_with("FLAKY")) settle(main_, {target});
    // "FAILED in 2 out of 10" counts shards as well as runs.
    std::int64_t failures = 0;
    std::int64_t runs = 0;
    if (whole_runs_ && scan(result, "^FAILED in {} out of {} in", &failures, &runs) && failures < runs) {
      for (const std::string& test : inner_failures_[target]) log_.results.add_other_pass(test, log_.machine.current());
    }
  }

  // What came before a program is the job's own, such as its build.
  void settle_earlier_output() { main_.settle({.program = std::string(kJob)}); }

  void settle_pending() {
    // Bazel may say only in its closing list that the target failed.
    if (std::exchange(bazel_output_, false) && pending_ && !pending_->failed) {
      unjudged_output_[pending_->program] = main_.text();
      inner_failures_[pending_->program].merge(main_.settle(*pending_));
      pending_.reset();
    }
    if (pending_) settle(main_, *std::exchange(pending_, {}), true);
  }

  void settle(Stream& stream, const Ending& ending, bool with_output = false) {
    const std::size_t results_before = stream.recorded();
    std::set<std::string> failed = stream.settle(ending);
    if (ending.failed || !failed.empty()) {
      // An earlier run of the program passed without naming its tests.
      if (const auto pass = silent_passes_.extract(ending.program)) {
        for (const std::string& test : failed) {
          if (test != ending.program) log_.results.add_other_pass(test, pass.mapped());
        }
      }
      return inner_failures_[ending.program].merge(failed);
    }
    if (results_before == 0) silent_passes_[ending.program] = log_.machine.current();
    const auto earlier = inner_failures_.find(ending.program);
    if (earlier == inner_failures_.end() || earlier->second.empty()) {
      if (!with_output || results_before == 0)
        log_.results.add(ending.program, Outcome::passed, {}, log_.machine.current());
      return;
    }
    // A retry of the program passed, and so did all that failed in it.
    for (const std::string& test : std::exchange(earlier->second, {})) {
      if (log_.results.failing(test)) log_.results.add(test, Outcome::passed, {}, log_.machine.current());
    }
  }

  Log& log_;
  Stream main_;
  std::map<std::int64_t, Running> running_;
  std::optional<Ending> pending_;  // a program whose output is being read
  std::map<std::string, std::set<std::string>, std::less<>> inner_failures_;
  std::map<std::string, MachineRef> silent_passes_;
  std::map<std::string, std::string> unjudged_output_;
  std::string announced_;  // Bazel's latest "FAIL: //target"
  bool prefixed_ = false;
  bool listing_ = false;
  bool bazel_output_ = false;
  bool whole_runs_ = false;  // Bazel repeats each target with --runs_per_test
};

}  // namespace

std::optional<Report> read_console(std::string& text, std::string_view program) {
  Log log{.start = text.data()};
  Programs programs(log);
  for (CleanLines lines(text); lines.next();) programs.read(lines.line(), lines.ctest_number());
  programs.finish(program);
  if (!log.has_tests) return std::nullopt;
  Report report = log.results.finish(log.machine.hardware());
  // Settings are the whole log's only if every failure ran under them.
  const Machine last = log.machine.current() ? *log.machine.current() : Machine();
  const auto under_last = [&](const Failure& failure) {
    return std::ranges::all_of(failure.attempts,
                               [&](const Attempt& attempt) { return same_settings(attempt.machine, last); });
  };
  if (std::ranges::all_of(report.failures, under_last)) report.machine = last;
  return report;
}

std::string ctest_ending(std::string_view status) {
  if (status == "ILLEGAL") return "***Exception: Illegal";
  if (status == "SEGFAULT") return "***Exception: SegFault";
  return "***" + std::string(status);
}

}  // namespace opflake::ingest
