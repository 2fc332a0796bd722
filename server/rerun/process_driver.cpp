#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <unordered_map>

#include "server/assess/assess.hpp"
#include "server/ingest/text/clean.hpp"
#include "server/ingest/upload.hpp"
#include "server/rerun/transcript.hpp"
#include "server/rerun/workspace.hpp"
#include "server/shell/quoting.hpp"
#include "server/system/files.hpp"
#include "storage/model/errors.hpp"
#include "storage/model/words.hpp"

namespace opflake::rerun {
namespace {

// Keeps the selection under the limit for one of ctest's patterns.
constexpr std::size_t kMostTestsInAProcess = 100;

Report report_in(const std::filesystem::path& file) try {
  return ingest::read_upload(read_file(file));
} catch (const InputError&) {
  return {};  // the runner died before it wrote one
}

void append(CommandWords& words, const CommandWords& more) { words.insert(words.end(), more.begin(), more.end()); }

/// Starts a process for each trial. Tests that share a setting share the process, and its report tells them apart.
class ProcessDriver : public Driver {
 public:
  ProcessDriver(const Suite& suite, const RunnerSyntax* syntax) : suite_(suite), syntax_(syntax) {}

  const std::vector<ListedTest>& tests() override {
    if (!tests_.empty()) return tests_;
    if (!syntax_) return tests_ = {{shell_line(suite_.command)}};
    // A suite may choose its tests by the CPU's features.
    for (std::size_t cpu = 0; cpu < (syntax_->supervises ? 1 : suite_.cpus.size()); ++cpu) {
      if (suite_.cpus[cpu].method) list_as(cpu);
    }
    return tests_;
  }

  std::size_t width() const override { return kMostTestsInAProcess; }

  std::vector<Batch> batches(const Batch& orders) const override {
    std::map<Setting, Batch> by_setting;
    for (TrialOrder* order : orders) by_setting[overlaps_passes() ? order->setting : Setting{}].push_back(order);
    std::vector<Batch> found;
    found.reserve(by_setting.size());
    for (auto& [setting, batch] : by_setting) found.push_back(std::move(batch));
    return found;
  }

  void run(std::span<TrialOrder* const> batch) override {
    Batch left(batch.begin(), batch.end());
    while (!left.empty()) {
      Batch together;
      for (TrialOrder* order : left) {
        if (order->setting == left.front()->setting && together.size() < kMostTestsInAProcess &&
            std::ranges::count(together, order->test, &TrialOrder::test) == 0) {
          together.push_back(order);
        }
      }
      run_once(together);
      std::erase_if(left, [](const TrialOrder* order) { return std::ssize(order->trials) >= order->repeats; });
    }
  }

  bool overlaps_passes() const override { return !syntax_ || !syntax_->supervises; }

  std::string run_pass(const SuitePass& pass) override {
    std::vector<std::size_t> left = pass.tests;
    for (std::size_t test = 0; pass.tests.empty() && test < tests_.size(); ++test) left.push_back(test);
    std::string problem;
    for (bool whole = pass.tests.empty(); syntax_ && !left.empty(); whole = false) {
      const std::size_t wanted = left.size();
      if (const Trial end = follow_pass(pass, whole, left); end.failed() && problem.empty()) problem = end.text;
      if (left.size() == wanted) break;
    }
    // The output did not name these: they are disabled, or the program prints in a way of its own.
    std::vector<TrialOrder> orders;
    orders.reserve(left.size());
    for (const std::size_t test : left) orders.push_back({.test = test, .setting = pass.setting});
    for (std::size_t from = 0; from < orders.size(); from += kMostTestsInAProcess) {
      Batch batch;
      for (TrialOrder& order : std::span(orders).subspan(from, std::min(kMostTestsInAProcess, orders.size() - from)))
        batch.push_back(&order);
      run(batch);
      for (TrialOrder* order : batch) {
        if (order->trials.front().failed()) problem.clear();
        pass.take({order->test, std::move(order->trials.front())});
      }
    }
    return problem;
  }

 private:
  void list_as(std::size_t cpu) {
    Launch launch = suite_.launch({.cpu = cpu});
    launch.argv.emplace_back(syntax_->list_option);
    const Captured ran = capture(launch, suite_.timeout);
    throw_if_stopped();
    if (ran.exit.status != 0 && cpu == 0)
      throw InputError("the command could not list its tests:\n" + ingest::valid_utf8(ran.out + ran.err));
    for (ListedTest& test : syntax_->read_list(ingest::valid_utf8(ran.out))) {
      if (index_.try_emplace(test.name, tests_.size()).second) tests_.push_back(std::move(test));
    }
  }

  std::filesystem::path new_path() { return suite_.scratch / fmt::format("report-{}.xml", started_++); }

  Launch launch_at(const Setting& setting) const {
    Launch launch = suite_.launch(setting);
    launch.environment["GTEST_RANDOM_SEED"] = std::to_string(setting.seed + 1);  // 0 would mean the clock
    return launch;
  }

  /// One process of a pass. Takes the tests that it ran out of `left`.
  Trial follow_pass(const SuitePass& pass, bool whole, std::vector<std::size_t>& left) {
    Launch launch = launch_at(pass.setting);
    append(launch.argv, syntax_->for_pass(suite_));
    CommandWords ids;
    for (const std::size_t test : left) {
      if (!whole && (!syntax_->supervises || ids.size() < kMostTestsInAProcess)) ids.push_back(tests_[test].id);
    }
    if (!whole) append(launch.argv, syntax_->select(ids, new_path()));
    std::vector<bool> done(tests_.size());
    Trial end = follow(std::move(launch), *syntax_, suite_, [&](const std::string& name, Trial trial) {
      const auto listed = index_.find(name);
      if (listed == index_.end()) return;
      done[listed->second] = true;
      pass.take({listed->second, completed(std::move(trial), name, pass.setting)});
    });
    std::erase_if(left, [&](std::size_t test) { return done[test]; });
    return end;
  }

  static Trial completed(Trial trial, const std::string& name, const Setting& setting) {
    trial.setting = setting;
    // The rest of a text may hold times and addresses, so only its figure stands for the bits.
    const auto error = trial.failed() ? assess(failure_of(name, trial)).finding.error : std::nullopt;
    if (error) trial.bits = fmt::format("{}", error->value);
    return trial;
  }

  Launch launch_of(std::span<TrialOrder* const> orders, const std::filesystem::path& report) {
    Launch launch = launch_at(orders.front()->setting);
    if (!syntax_) {
      add_python_startup(launch, suite_.scratch);
      launch.environment["OPFLAKE_BACKENDS"] = report;
      return launch;
    }
    CommandWords ids;
    for (const TrialOrder* order : orders) ids.push_back(tests_[order->test].id);
    append(launch.argv, syntax_->select(ids, new_path()));
    append(launch.argv, syntax_->report_to(report));
    return launch;
  }

  void run_once(std::span<TrialOrder* const> orders) {
    const std::filesystem::path file = new_path();
    const Deadline start = after({});
    const Captured ran = capture(launch_of(orders, file), suite_.timeout, suite_.most_output_bytes);
    throw_if_stopped();
    const double seconds = std::chrono::duration<double>(after({}) - start).count();
    const Report report = syntax_ ? report_in(file) : Report{};
    const auto onednn_switch =
        parse_name<OnednnSwitch>(!syntax_ && std::filesystem::exists(file) ? read_file(file) : "");
    std::filesystem::remove(file);
    // Something outside any test failed, so the report's passes do not tell the whole story.
    const bool trusted = ran.exit.status == 0 || !report.failures.empty();

    for (TrialOrder* const& order : orders) {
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
        if (syntax_ && trial.outcome == Outcome::pass && report.passed.empty()) trial = {.text = "skipped"};
      }
      trial.seconds = seconds / orders.size();
      trial.onednn_switch = onednn_switch;
      // There is no telling whether it uses the seed, or threads.
      trial.draws = std::to_string(order->setting.seed);
      trial.hints = {Hint::parallel};
      if (!syntax_) trial.hints.push_back(Hint::hash);
      if (!syntax_) trial.status = ran.exit.status;
      order->trials.push_back(completed(std::move(trial), name, order->setting));
    }
  }

  const Suite& suite_;
  const RunnerSyntax* syntax_;  // null: the command is one test
  std::vector<ListedTest> tests_;
  std::unordered_map<std::string, std::size_t> index_;  // by name
  std::atomic<int> started_ = 0;
};

}  // namespace

std::unique_ptr<Driver> process_driver(const Suite& suite, RunnerKind kind) {
  return std::make_unique<ProcessDriver>(suite, syntax_of(kind));
}

}  // namespace opflake::rerun
