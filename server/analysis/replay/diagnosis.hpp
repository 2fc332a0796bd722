#pragma once

#include <vector>

#include "storage/model/replay.hpp"

namespace opflake::analysis {

using Cells = std::vector<const ReplayCell*>;

/// What a replay's measurements come to, before they are put in words.
struct ReplayDiagnosis {
  Cells ran;      // to an outcome, or to a crash of the kernel's own
  Cells lost;     // to a timeout, a lack of memory or a kill
  Cells failing;  // at least once
  Cells wrong;    // crashed, or gave an error that rounding does not explain
  Cells blamed;   // the cells that the class is about: the wrong ones if anything is wrong, and else the failing ones
  Cells clean;    // the others that ran
  bool crashed = false;
  bool actual_wrong = false;
  bool actual_fails = false;
  bool golden_wrong = false;
  const Inspection* of_variant = nullptr;  // a tensor that would be wrong, but that a variant of the op explains
  const ReplayExperiment* wrong_experiment = nullptr;
  bool in_doubt = false;  // nothing was seen to be wrong, but too little was seen to say that nothing is

  explicit ReplayDiagnosis(const Replay& replay);

  bool anything_wrong() const { return actual_wrong || golden_wrong || !wrong.empty() || wrong_experiment; }
  bool anything_fails() const { return actual_fails || !failing.empty(); }
};

}  // namespace opflake::analysis
