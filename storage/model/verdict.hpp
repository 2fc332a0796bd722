#pragma once

#include <string>
#include <vector>

#include "storage/model/names.hpp"

namespace opflake {

/// The cause, in order of precedence: the first that holds is a verdict's class, and the others go in `also`.
enum class Class {
  infrastructure,
  nondeterministic,
  isa_dependent,
  backend_dependent,
  tolerance_marginal,
  defect,
  inconclusive,
  stable
};
constexpr auto names_of(Class) {
  return name_list("infrastructure", "nondeterministic", "isa-dependent", "backend-dependent", "tolerance-marginal",
                   "defect", "inconclusive", "stable");
}

/// The harm, least first.
enum class Severity { rounding, unknown, crash, wrong_result };
constexpr auto names_of(Severity) { return name_list("rounding", "unknown", "crash", "wrong-result"); }

/// How it is known, weakest first.
enum class Basis { log, surrogate, history, op_replay, test_rerun };
constexpr auto names_of(Basis) { return name_list("log", "surrogate", "history", "op-replay", "test-rerun"); }

struct Verdict {
  Class class_ = Class::inconclusive;
  std::vector<Class> also;
  Severity severity = Severity::unknown;
  Basis basis = Basis::log;
  std::string summary;                // one sentence
  std::vector<std::string> evidence;  // facts, with their numbers
  std::string source;                 // of nondeterminism: "inputs", "threads", "process" or "unknown"
  std::string next_step;              // the experiment that would tell more; a command where there is one
  bool cleared = false;               // the user's own output was measured inside rounding; only this passes the gate
};

}  // namespace opflake
