#pragma once

#include <optional>
#include <string>
#include <vector>

#include "storage/model/failure_facts.hpp"
#include "storage/model/page.hpp"

namespace opflake::store {

class Db;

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

Page<FailureFacts> search_failures(Db& db, Id project, const FailureFilter& filter, const Paging& paging);

}  // namespace opflake::store
