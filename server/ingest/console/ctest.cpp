#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "server/ingest/console/programs.hpp"
#include "server/ingest/text/scan.hpp"
#include "server/ingest/text/shorten.hpp"

namespace opflake::ingest {

ProgramOutput& CtestReader::output_of(Running& running) {
  if (!running.output) {
    running.output = std::make_unique<ProgramOutput>(log_);
    running.output->enter_program(running.name);
  }
  return *running.output;
}

ProgramOutput* CtestReader::output_of(int number) {
  const auto running = running_.find(number);
  if (running != running_.end()) return &output_of(running->second);
  prefixed_ = true;
  return nullptr;
}

bool CtestReader::read(std::string_view line) {
  constexpr std::size_t kMostAtOnce = 1024;
  std::int64_t number = 0;
  std::string_view name;
  std::string_view result;
  if (line.front() == 'T' && skip(line, "Test project ")) {
    programs_.settle_expected_output();
    log_.enter_environment("build", line);
    return open_ = true;
  }
  if (line.front() == 'S' && scan(line, "^Start {}: {}", &number, &name)) {
    programs_.settle_expected_output();
    if (running_.empty()) programs_.settle_earlier_output();
    if (running_.size() < kMostAtOnce) running_[number].name = name;
    programs_.main().enter_program(name);
    return log_.has_tests = true;
  }
  if ((is_digit(line.front()) || line.front() == 'T') && has(line, "#") && scan(line, "Test #{}: {}", &number, &name)) {
    const std::size_t end = std::min({name.find(" .."), name.find("***"), name.rfind("  Passed")});
    if (end == std::string_view::npos) return false;
    if (std::int64_t done = 0, all = 0; scan(line, "^{}/{}", &done, &all)) still_to_run_ = all - done;
    result = name.substr(std::min(name.find_first_not_of(". ", end), name.size()));
    name = trim(name.substr(0, name.find_last_not_of(". ", end - 1) + 1));
    read_result(number, std::string(name), result);
    return log_.has_tests = true;
  }
  if (is_digit(line.front()) && scan(line, "^{}% tests passed", &number)) {
    programs_.settle_expected_output();
    if (std::exchange(open_, false) && still_to_run_ == 0) log_.last_failed = false;
    return log_.has_tests = true;
  }
  if (line == "The following tests FAILED:") {
    programs_.settle_expected_output();
    return listing_ = true;
  }
  listing_ = listing_ && scan(line, "^{} - {} ({})", &number, &name, &result);
  if (listing_ && !programs_.has_failed(name))
    programs_.settle(programs_.main(), {std::string(name), true, std::string(line)});
  return listing_;
}

void CtestReader::read_result(std::int64_t number, std::string name, std::string_view result) {
  programs_.settle_expected_output();
  ProgramOutput& main = programs_.main();
  const auto running = running_.extract(number);
  if (has_any(result, {"Skipped", "Disabled"})) return programs_.skip(name);
  ProgramEnd end{std::move(name), !result.starts_with("Passed"), std::string(result)};
  failed_ = end.failed;
  if (running && running.mapped().output) return programs_.settle(*running.mapped().output, end, true);
  const bool output_seen =
      std::exchange(prefixed_, false) || (running && (main.in_block() || main.recorded() > 0 || main.has_failures()));
  if (!output_seen && !running) programs_.settle_earlier_output();
  if (output_seen || !end.failed) return programs_.settle(main, end, output_seen);
  programs_.expect_output(std::move(end));  // with --output-on-failure
}

bool CtestReader::finish() {
  ProgramOutput& main = programs_.main();
  if (failed_ && still_to_run_ > 0) log_.results.note_ending(Ending::cut_short);
  if (running_.empty()) {
    if (open_ && still_to_run_ > 0)
      log_.results.add_gaps(
          {.stopped = fmt::format("The log stops with {} of ctest's tests still to run.", still_to_run_)});
    return false;
  }
  log_.results.note_ending(Ending::cut_short);
  const std::string job_end(last_lines(main.text(), 30));
  const bool main_explains = main.has_failures() || main.in_block();
  for (auto& [number, running] : running_) {
    // Without -V, ctest has printed nothing of it.
    if (running.output || !main_explains) output_of(running).settle({running.name, true, job_end, true});
  }
  return !main_explains;
}

}  // namespace opflake::ingest
