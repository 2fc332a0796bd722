#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "storage/model/failure_facts.hpp"
#include "storage/model/page.hpp"

namespace opflake::store {

class Db;
struct TextPlace;

enum class FailureOrder { newest, oldest, test, error, severity };
constexpr auto names_of(FailureOrder) { return name_list("newest", "oldest", "test", "error", "severity"); }

struct FailureFilter {
  std::optional<std::vector<Id>> runs;
  std::optional<std::vector<TestNumber>> tests;
  std::string part_of_name;
  std::optional<Class> class_;
  std::optional<Severity> severity;
  std::optional<Isa> isa;
  std::optional<std::int64_t> signature;
  std::string branch;
  std::string job;
  FailureOrder order = FailureOrder::newest;
};

/// Failures of one signature at one ISA level.
struct ClusterTally {
  Id latest = 0;
  std::int64_t failures = 0;
  std::int64_t tests = 0;
};

struct ClassTally {
  Class class_ = Class::inconclusive;
  std::int64_t failures = 0;
};

struct FailedTest {
  TestNumber number = 0;
  Id last_failure = 0;
  Class class_ = Class::inconclusive;
};

Id add_failure(Db& db, Id project, const FailureFacts& facts, const TextPlace& place);
/// The shown class and severity follow, where history had not changed them.
void set_judgement(Db& db, Id failure, const Judgement& own);
void set_shown_verdict(Db& db, Id failure, Class class_, Severity severity);
void set_jobs(Db& db, const FailureFacts& facts);
void recount_failed_cases(Db& db, Id run);

bool has_more_failures_than(Db& db, Id project, std::int64_t count);
std::optional<FailureFacts> find_failure(Db& db, Id project, Id id);
Page<FailureFacts> list_failures(Db& db, Id project, const FailureFilter& filter, const Paging& paging);
std::vector<FailureFacts> failures_of_run(Db& db, Id run);
std::vector<FailureFacts> failures_of_revision(Db& db, Id revision);

/// Newest first: those in runs from `first_run` on, or else the latest one alone.
std::vector<FailureFacts> failures_of_test(Db& db, Id project, TestNumber test, Id first_run);

/// Newest first, from before `before`.
std::vector<FailureFacts> failures_judged_by_other_rules(Db& db, Id project, int rules, Id before, int limit);
std::vector<TestNumber> tests_failing_after_run(Db& db, Id project, Id run);

/// Largest first.
std::vector<ClusterTally> tally_clusters(Db& db, const std::vector<Id>& runs);
std::vector<ClassTally> tally_classes(Db& db, Id revision);

void set_failed_test(Db& db, Id project, const FailedTest& test);
void remove_failed_test(Db& db, Id project, TestNumber test);

/// Visits tests, the most recently failed first, until `visit` returns false.
void visit_failed_tests(Db& db, Id project, const std::function<bool(const FailedTest&)>& visit);

}  // namespace opflake::store
