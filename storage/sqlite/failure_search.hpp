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
  std::optional<Isa> isa;                    // it fails there, in CI or when run again
  std::optional<std::optional<Isa>> ran_at;  // the level of CI's machine, which may be unknown
  std::optional<std::int64_t> signature;
  std::string branch;
  std::string job;
  FailureOrder order = FailureOrder::newest;
};

/// Newest and oldest go by the start of the run. With a signature, op cases that passed are left out.
Page<FailureFacts> search_failures(Db& db, Id project, const FailureFilter& filter, const Paging& paging);

}  // namespace opflake::store
