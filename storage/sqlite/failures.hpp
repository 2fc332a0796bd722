#pragma once

#include <optional>
#include <string>
#include <vector>

#include "storage/model/failure_facts.hpp"

namespace opflake::store {

class Db;
struct TextPlace;

struct ClassTally {
  Class class_ = Class::inconclusive;
  std::int64_t failures = 0;
};

/// The SQL that reads FailureFacts from `failure f`, followed by `rest`.
std::string select_failures(std::string_view rest);

Id add_failure(Db& db, Id project, const FailureFacts& facts, const TextPlace& place);
/// The shown class and severity follow, where history had not changed them.
void set_judgement(Db& db, Id failure, const Judgement& own);
void set_shown_verdict(Db& db, Id failure, Class class_, Severity severity);
void set_jobs(Db& db, const FailureFacts& facts);
void recount_failed_cases(Db& db, Id run);

bool has_more_failures_than(Db& db, Id project, std::int64_t count);
std::optional<FailureFacts> find_failure(Db& db, Id project, Id id);
std::vector<FailureFacts> failures_of_run(Db& db, Id run);
std::vector<FailureFacts> failures_of_revision(Db& db, Id revision);
std::vector<FailureFacts> failures_among(Db& db, Id project, const std::vector<TestNumber>& tests,
                                         const std::vector<Id>& runs);

/// Newest first: those in runs from `first_run` on, or else the latest one alone.
std::vector<FailureFacts> failures_of_test(Db& db, Id project, TestNumber test, Id first_run);

/// Newest first, from before `before`.
std::vector<FailureFacts> failures_judged_by_other_rules(Db& db, Id project, int rules, Id before, int limit);
std::vector<TestNumber> tests_failing_after_run(Db& db, Id project, Id run);

std::vector<ClassTally> tally_classes(Db& db, Id revision);

}  // namespace opflake::store
