#include "server/ingest/console/programs.hpp"

#include <utility>

namespace opflake::ingest {

void Programs::expect_output(ProgramEnd end, bool only_on_failure) {
  main_.enter_program(end.program);
  expected_ = std::move(end);
  unnamed_before_ = only_on_failure ? std::optional(log_.results.unnamed()) : std::nullopt;
  log_.repeats.set_counting(!only_on_failure);
}

void Programs::settle_expected_output() {
  if (!expected_) return;
  const ProgramEnd end = *std::exchange(expected_, {});
  settle(main_, end, true);
  log_.repeats.set_counting(true);
  for (const std::string& test : failures_[end.program]) log_.results.set_wrapper(test, end.program);
  if (!unnamed_before_) return;
  const Counts now = log_.results.unnamed();
  log_.results.count({unnamed_before_->total - now.total, unnamed_before_->failed - now.failed,
                      unnamed_before_->skipped - now.skipped});
  log_.results.count_as_one(log_.origin(end.program).program);
}

void Programs::settle_before_result(const std::string& program) {
  std::set<std::string> failed = main_.settle({program});
  for (const std::string& test : failed) log_.results.set_wrapper(test, program);
  failures_[program].merge(failed);
}

void Programs::skip(const std::string& program) {
  log_.results.add(program, RunnerResult::skipped, {}, log_.origin(program));
}

void Programs::settle(ProgramOutput& output, const ProgramEnd& end, bool with_output) {
  const std::size_t results_before = output.recorded();
  const Origin origin = log_.origin(end.program);
  output.enter_program(end.program);
  std::set<std::string> failed = output.settle(end);
  log_.last_failed = end.failed;
  if (end.failed || !failed.empty()) {
    // An earlier run of the program passed without naming its tests.
    if (const auto pass = silent_passes_.extract(end.program)) {
      for (const std::string& test : failed) {
        if (test != end.program) log_.results.add_other_pass(test, pass.mapped());
      }
    }
    return failures_[end.program].merge(failed);
  }
  if (results_before == 0) silent_passes_[end.program] = origin;
  const auto earlier = failures_.find(end.program);
  if (earlier == failures_.end() || earlier->second.empty()) {
    if (!with_output || results_before == 0) log_.results.add(end.program, RunnerResult::passed, {}, origin);
    return;
  }
  // A retry of the program passed, and so did all that failed in it.
  for (const std::string& test : std::exchange(earlier->second, {})) {
    if (log_.results.failing(test, origin.program)) log_.results.add(test, RunnerResult::passed, {}, origin);
  }
}

}  // namespace opflake::ingest
