#include "server/ingest/console/programs.hpp"

#include <utility>

namespace opflake::ingest {

void Programs::expect_output(ProgramEnd end, bool provisional) {
  main_.enter_program(end.program);
  expected_ = std::move(end);
  provisional_ = provisional;
}

void Programs::settle_expected_output() {
  if (!expected_) return;
  const ProgramEnd end = *std::exchange(expected_, {});
  if (provisional_) {
    provisional_output_[end.program] = main_.text();
    failures_[end.program].merge(main_.settle(end));
  } else {
    settle(main_, end, true);
  }
  // Had it passed, its output would not have been shown.
  if (const auto failed = failures_.find(end.program); failed != failures_.end()) {
    for (const std::string& test : failed->second) log_.results.set_wrapper(test, end.program);
  }
}

void Programs::skip(const std::string& program) {
  log_.results.add(program, Outcome::skipped, {}, log_.origin(program));
}

void Programs::settle(Stream& stream, const ProgramEnd& end, bool with_output) {
  const std::size_t results_before = stream.recorded();
  const Origin origin = log_.origin(end.program);
  stream.enter_program(end.program);
  std::set<std::string> failed = stream.settle(end);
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
    if (!with_output || results_before == 0) log_.results.add(end.program, Outcome::passed, {}, origin);
    return;
  }
  // A retry of the program passed, and so did all that failed in it.
  for (const std::string& test : std::exchange(earlier->second, {})) {
    if (log_.results.failing(test, origin.program)) log_.results.add(test, Outcome::passed, {}, origin);
  }
}

}  // namespace opflake::ingest
