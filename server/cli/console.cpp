#include "server/cli/console.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "server/cli/print.hpp"
#include "storage/json/records.hpp"

namespace opflake::cli {
namespace {

using namespace std::chrono_literals;

std::string time_text(double seconds) {
  return seconds < 100 ? fmt::format("{:.0f} s", std::ceil(seconds)) : fmt::format("{:.0f} min", seconds / 60);
}

std::string tests_text(std::size_t count) { return fmt::format("{} test{}", count, count == 1 ? "" : "s"); }

}  // namespace

Console::Console(const SuiteOptions& options, const rerun::RerunRequest& request)
    : json_(options.json),
      quiet_(options.quiet),
      on_terminal_(::isatty(STDERR_FILENO) != 0),
      caveats_(request.caveats) {
  for (const rerun::Cpu& row : request.suite.cpus)
    Console::note(fmt::format("{}: {}: {}", row.profile, row.method ? name_of(*row.method) : "unavailable", row.proof));
  for (const std::string& caveat : caveats_) print_line(caveat, stderr);
}

void Console::progress(std::string_view stage, std::size_t done, std::size_t total) {
  const Deadline now = after({});
  if (stage != stage_) {
    stage_ = stage;
    stage_start_ = next_progress_ = now;
  }
  if (quiet_ || now < next_progress_) return;
  const std::chrono::duration<double> spent = now - stage_start_;
  // A log gets a line now and then, ever less often; a terminal has one line rewritten.
  next_progress_ = now + (on_terminal_ ? 200ms : std::clamp<Deadline::duration>((now - stage_start_) / 4, 2s, 60s));
  std::string line = fmt::format("{}: {} of {}", stage, done, total);
  if (done > 0 && done < total && spent > 1s)
    line += fmt::format(", about {} left", time_text(spent.count() * (total - done) / done));
  if (!on_terminal_ && std::exchange(last_progress_, line) == line) return;
  erase_progress();
  fmt::print(stderr, "{}{}", line, on_terminal_ ? "" : "\n");
  progress_shown_ = on_terminal_;
}

void Console::erase_progress() {
  if (std::exchange(progress_shown_, false)) fmt::print(stderr, "\r\x1b[K");
}

void Console::note(const std::string& sentence) {
  erase_progress();
  if (!quiet_) print_line(sentence, stderr);
}

void Console::found(const Finding& finding) {
  const Verdict& verdict = finding.verdict;
  if (verdict.class_ == Class::stable) {
    ++stable_;
  } else if (json_) {
    note(fmt::format("{}: {}: {}", finding.test, name_of(verdict.class_), verdict.summary));
  } else {
    erase_progress();
    print_finding(finding);
    std::fflush(stdout);
  }
}

void Console::finish(const rerun::RerunResults& results, json::object more, const std::vector<std::string>& lines) {
  erase_progress();
  const std::optional<int> stop = rerun::stopped_by();
  const char* cause = stop == 0 ? "budget" : "signal";
  if (json_) {
    json::object report = findings_json(results.counts, results.findings);
    report.insert(more.begin(), more.end());
    report["caveats"] = json::encode(caveats_);
    report["stopped_by"] = stop ? json::value(cause) : nullptr;
    report["unfinished"] = json::encode(results.unfinished);
    fmt::print("{}\n", json::print(report));
    return;
  }
  if (stable_ > 0) print_line(fmt::format("{} {} stable.", tests_text(stable_), stable_ == 1 ? "is" : "are"));
  for (const std::string& line : lines) print_line(line);
  if (stop) print_line(fmt::format("Stopped by {} {}.", stop == 0 ? "the" : "a", cause));
  if (!results.unfinished.empty()) {
    constexpr std::size_t kMostNamed = 5;
    const auto named = std::span(results.unfinished).first(std::min(kMostNamed, results.unfinished.size()));
    print_line(fmt::format("The experiments were not finished on {}: {}{}", tests_text(results.unfinished.size()),
                           fmt::join(named, ", "), named.size() < results.unfinished.size() ? ", ..." : ""));
  }
  print_findings(results.counts, {}, false);
}

std::optional<int> status_of_signal() {
  const int number = rerun::stopped_by().value_or(0);
  return number > 0 ? std::optional(128 + number) : std::nullopt;
}

}  // namespace opflake::cli
