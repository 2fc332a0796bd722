#include <utility>

#include "server/ingest/console/console.hpp"
#include "server/ingest/console/programs.hpp"
#include "server/ingest/text/scan.hpp"

namespace opflake::ingest {

bool BazelReader::read(std::string_view line) {
  std::string_view name;
  std::string_view result;
  if (line.front() == '=' && scan(line, "^==================== Test output for {}:$", &name)) {
    end_output();
    programs_.settle_earlier_output();
    whole_runs_ = has(name, " (run ") && !has(name, "shard");
    name = before(name, " (");
    if (has(announced_, name)) {
      programs_.expect_output({std::string(name), true, announced_}, !shows_passes_);
    } else {
      programs_.main().enter_program(undecided_ = name);
    }
    return in_output_ = log_.has_tests = true;
  }
  if (in_output_ && line.size() == 80 && is_rule(line, '=')) {
    end_output();
    return true;
  }
  if (line.starts_with("PASS: //")) shows_passes_ = true;
  if (line.front() == 'F' || line.front() == 'T') {
    if (!line.starts_with("FAIL: //") && !line.starts_with("TIMEOUT: //")) return false;
    announced_ = before(line, " (see");
    return true;
  }
  if ((!line.starts_with("//") && !line.starts_with("@")) || !scan(line, "^{}  {}", &name, &result) || !has(name, "//"))
    return false;
  skip(result, "(cached) ");
  if (!starts_with_any(result,
                       {"PASSED in", "FAILED in", "FAILED TO BUILD", "TIMEOUT in", "FLAKY,", "SKIPPED", "NO STATUS"}))
    return false;
  end_output();
  read_result(std::string(name), result);
  return log_.has_tests = true;
}

void BazelReader::end_output() {
  programs_.settle_expected_output();
  in_output_ = false;
  if (undecided_.empty()) return;
  undecided_outputs_[undecided_] = programs_.main().text();
  programs_.settle_before_result(std::exchange(undecided_, {}));
}

void BazelReader::read_result(const std::string& target, std::string_view result) {
  if (result.starts_with("NO STATUS")) log_.results.note_ending(Ending::cut_short);
  if (starts_with_any(result, {"SKIPPED", "NO STATUS"})) return programs_.skip(target);
  const bool passed = result.starts_with("PASSED");
  if (!passed) log_.results.add_gaps({.failure_statuses = {kBazelFailureStatus}});
  if (!passed && programs_.failures_in(target).empty()) {
    programs_.settle_earlier_output();
    programs_.settle(programs_.main(), {target, true, undecided_outputs_[target].append(result)});
  }
  if (passed || result.starts_with("FLAKY")) programs_.settle(programs_.main(), {target});
  // "FAILED in 2 out of 10" counts shards as well as runs.
  std::int64_t failures = 0;
  std::int64_t runs = 0;
  if (whole_runs_ && scan(result, "^FAILED in {} out of {} in", &failures, &runs) && failures < runs) {
    for (const std::string& test : programs_.failures_in(target))
      log_.results.add_other_pass(test, log_.origin(target));
  }
}

}  // namespace opflake::ingest
