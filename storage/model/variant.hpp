#pragma once

#include <optional>
#include <string>

#include "storage/model/run.hpp"

namespace opflake {

/// One way of running the tests; a pass in one says nothing of another. It holds whatever could let a pass hide a
/// failure, and nothing that changes from run to run: so not the CPU, since a pool hands out any machine.
struct Variant {
  std::string workflow;
  std::string job;
  std::string variant;
  std::string cap;
  bool onednn = true;  // false only where it is known to be off

  auto operator<=>(const Variant&) const = default;
};

inline Variant variant_of(const Run& run) {
  return {run.workflow, run.job, run.variant, run.machine.cap, run.machine.onednn.value_or(true)};
}

inline Variant without_workflow(Variant variant) {
  variant.workflow.clear();
  return variant;
}

/// An admin's word that commits need no longer wait for a job. What it leaves out matches anything.
struct Retirement {
  Id id = 0;
  std::string job;
  std::optional<std::string> workflow;
  std::optional<std::string> variant;
  std::optional<std::string> cap;
  std::optional<bool> onednn;
  std::string except_on;  // a branch on which it stays required
  std::string reason;
  Time created;

  bool names(const Variant& other) const {
    return job == other.job && workflow.value_or(other.workflow) == other.workflow &&
           variant.value_or(other.variant) == other.variant && cap.value_or(other.cap) == other.cap &&
           onednn.value_or(other.onednn) == other.onednn;
  }
};

/// An admin's word that a variant is meant to execute fewer tests than it did.
struct Acceptance {
  Id revision = 0;
  Variant variant;
  std::int64_t before = 0;
  std::int64_t after = 0;
};

}  // namespace opflake
