#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <ranges>

#include "server/assess/assess.hpp"
#include "server/ingest/text/clean.hpp"
#include "server/ingest/upload.hpp"
#include "server/rerun/driver.hpp"
#include "server/system/files.hpp"
#include "storage/model/errors.hpp"
#include "storage/model/words.hpp"

namespace opflake::rerun {
namespace {

// Keeps the filter under the limits for one argument and for one of ctest's patterns.
constexpr std::size_t kMostTestsInAProcess = 100;

using Words = std::vector<std::string>;

std::vector<Listed> read_gtest_list(const std::string& output) {
  static const RE2 kSuite(R"((\S+\.)(?: .*)?)"), kTest(R"(  (\S+)(?: .*)?)");
  std::vector<Listed> tests;
  std::string suite, test;
  for (const auto range : std::views::split(output, '\n')) {
    const std::string line(range.begin(), range.end());
    if (RE2::FullMatch(line, kSuite, &suite) || suite.empty() || !RE2::FullMatch(line, kTest, &test)) continue;
    tests.push_back({suite + test, suite + test});
  }
  return tests;
}

std::vector<Listed> read_ctest_list(const std::string& output) {
  static const RE2 kTest(R"((?m)^ *Test +#\d+: (.*?)(?: \(Disabled\))?$)");
  std::vector<Listed> tests;
  re2::StringPiece rest(output);
  for (std::string name; RE2::FindAndConsume(&rest, kTest, &name);) tests.push_back({name, RE2::QuoteMeta(name)});
  return tests;
}

Words select_gtests(const Words& ids, const std::string& report) {
  return {fmt::format("--gtest_filter={}", fmt::join(ids, ":")), "--gtest_output=xml:" + report};
}

Words select_ctests(const Words& ids, const std::string& report) {
  return {"-R", fmt::format("^({})$", fmt::join(ids, "|")), "--output-on-failure", "--output-junit", report};
}

/// How a runner lists its tests, and runs some of them with a report.
struct Dialect {
  const char* list_option;
  std::vector<Listed> (*read_list)(const std::string& output);
  Words (*select)(const Words& ids, const std::string& report);
};

constexpr Dialect kGtest{"--gtest_list_tests", read_gtest_list, select_gtests};
constexpr Dialect kCtest{"--show-only", read_ctest_list, select_ctests};

Report report_in(const std::filesystem::path& file) try {
  return ingest::read_upload(read_file(file));
} catch (const InputError&) {
  return {};  // the runner died before it wrote one
}

Trial trial_of_exit(const Captured& ran) {
  Trial trial{.outcome = Outcome::fail, .text = ingest::valid_utf8(ran.out + ran.err), .signal = ran.exit.signal};
  if (ran.timed_out)
    return {.outcome = Outcome::timeout, .text = trial.text + "\nTimeout: the test did not end in time"};
  if (ran.exit.status == 0) {
    constexpr std::size_t kKeptOfAPass = 4096;  // its end may state the error, which a bisection follows
    const std::size_t cut = trial.text.size() - std::min(trial.text.size(), kKeptOfAPass);
    return {.outcome = Outcome::pass, .text = ingest::valid_utf8(trial.text.substr(cut))};
  }
  if (ran.exit.signal == 0) return trial;
  trial.outcome = Outcome::crash;
  trial.text += fmt::format("\nFatal signal {}: {}", ran.exit.signal, ::sigdescr_np(ran.exit.signal) ?: "");
  return trial;
}

/// Starts a process for each trial. Tests that share a setting share the process, and its report tells them apart.
class ProcessDriver : public Driver {
 public:
  ProcessDriver(const Suite& suite, const Dialect* dialect) : suite_(suite), dialect_(dialect) {}

  const std::vector<Listed>& tests() override {
    if (!tests_.empty()) return tests_;
    if (!dialect_) return tests_ = {{shell_line(suite_.command)}};
    Launch launch{.argv = suite_.command};
    launch.argv.emplace_back(dialect_->list_option);
    const Captured ran = capture(launch, suite_.timeout);
    if (ran.exit.status != 0)
      throw InputError("the command could not list its tests:\n" + ingest::valid_utf8(ran.out + ran.err));
    return tests_ = dialect_->read_list(ingest::valid_utf8(ran.out));
  }

  // Two of ctest in one folder would overwrite each other's logs.
  Setting lane_of(const Setting& setting) const override { return dialect_ == &kCtest ? Setting{} : setting; }

  void run(std::span<Order* const> lane) override {
    std::vector<Order*> left(lane.begin(), lane.end());
    while (!left.empty()) {
      std::vector<Order*> together;
      for (Order* order : left) {
        if (order->setting == left.front()->setting && together.size() < kMostTestsInAProcess &&
            std::ranges::count(together, order->test, &Order::test) == 0) {
          together.push_back(order);
        }
      }
      run_once(together);
      std::erase_if(left, [](const Order* order) { return std::ssize(order->trials) >= order->repeats; });
    }
  }

 private:
  Launch launch_of(std::span<Order* const> orders, const std::filesystem::path& report) const {
    const Setting& setting = orders.front()->setting;
    Launch launch = suite_.launch(setting);
    launch.environment["GTEST_RANDOM_SEED"] = std::to_string(setting.seed + 1);  // 0 would mean the clock
    if (!dialect_) {
      add_python_startup(launch, suite_.scratch);
      launch.environment["OPFLAKE_BACKENDS"] = report;
      return launch;
    }
    Words ids;
    for (const Order* order : orders) ids.push_back(tests_[order->test].id);
    std::ranges::copy(dialect_->select(ids, report), std::back_inserter(launch.argv));
    return launch;
  }

  void run_once(std::span<Order* const> orders) {
    const std::filesystem::path file = suite_.scratch / fmt::format("report-{}.xml", started_++);
    const Deadline start = after({});
    const Captured ran = capture(launch_of(orders, file), suite_.timeout, suite_.most_output_bytes);
    const double seconds = std::chrono::duration<double>(after({}) - start).count();
    const Report report = dialect_ ? report_in(file) : Report{};
    const std::string onednn_switch = !dialect_ && std::filesystem::exists(file) ? read_file(file) : "";
    std::filesystem::remove(file);
    // Something outside any test failed, so the report's passes do not tell the whole story.
    const bool trusted = ran.exit.status == 0 || !report.failures.empty();

    for (Order* const& order : orders) {
      const std::string& name = tests_[order->test].name;
      const auto failure = std::ranges::find(report.failures, name, &Failure::test);
      Trial trial{.outcome = Outcome::pass};
      if (failure != report.failures.end() && !failure->attempts.empty()) {
        trial = {.outcome = Outcome::fail, .text = std::ranges::min(failure->attempts, {}, &Attempt::passed).text};
      } else if (!trusted || std::ranges::count(report.passed, name) == 0) {
        if (orders.size() > 1) {
          run_once({&order, 1});
          continue;
        }
        trial = trial_of_exit(ran);
        if (dialect_ && trial.outcome == Outcome::pass && report.passed.empty()) trial = {.text = "skipped"};
      }
      if (!dialect_) trial.status = ran.exit.status;
      trial.setting = order->setting;
      trial.seconds = seconds / orders.size();
      trial.onednn_switch = onednn_switch;
      trial.draws = std::to_string(trial.setting.seed);  // there is no telling whether it uses the seed
      if (!dialect_) trial.hints = {"hash"};
      // The rest of a text may hold times and addresses, so only its figure stands for the bits.
      const auto error = trial.failed() ? assess({name, {{.text = trial.text}}}).finding.error : std::nullopt;
      if (error) trial.bits = fmt::format("{}", error->value);
      order->trials.push_back(std::move(trial));
    }
  }

  const Suite& suite_;
  const Dialect* dialect_;  // null: the command is one test
  std::vector<Listed> tests_;
  std::atomic<int> started_ = 0;
};

}  // namespace

std::unique_ptr<Driver> process_driver(const Suite& suite, RunnerKind kind) {
  return std::make_unique<ProcessDriver>(suite, kind == RunnerKind::gtest   ? &kGtest
                                                : kind == RunnerKind::ctest ? &kCtest
                                                                            : nullptr);
}

}  // namespace opflake::rerun
