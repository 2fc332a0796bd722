#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "storage/model/run.hpp"
#include "storage/model/verdict.hpp"

/// A row for each test that has failed, derived from its failures and history, for the lists of tests.
namespace opflake::store {

class Db;

struct FailedTest {
  TestNumber number = 0;
  Id last_failure = 0;
  Class class_ = Class::inconclusive;
};

struct FailedTestFilter {
  std::optional<Class> class_;
  std::optional<std::vector<TestNumber>> tests;
};

void set_failed_test(Db& db, Id project, const FailedTest& test);
void remove_failed_test(Db& db, Id project, TestNumber test);

/// Visits the tests, the most recently failed first, until `visit` returns false.
void visit_failed_tests(Db& db, Id project, const std::function<bool(const FailedTest&)>& visit,
                        const FailedTestFilter& filter = {});

}  // namespace opflake::store
