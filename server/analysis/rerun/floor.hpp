#pragma once

#include "storage/model/trial.hpp"

namespace opflake::rerun {

/// A comparison's errors, held against what a sound kernel would err on the same problem.
struct Floor {
  double excess = 0;            // the worst element's error over its floor
  double error = 0;             // that element's
  double floor = 0;             // that element's
  double envelope = 0;          // the greatest floor of any element
  double digits = 0;            // lost beyond those that the problem loses
  bool is_plain = false;        // so small that any kernel may err as much, be the error random or not
  bool is_drowned = false;      // the kernel's own noise hides the response, so the floor may be too high
  bool may_cancel = false;      // the kernel's own cancellation could explain the error too
  bool jitters = false;         // the error changes with the inputs as rounding does; a systematic one stays
  bool mostly_jitters = false;  // enough to word a fault as lost digits
};

/// For a float comparison whose picks are finite and whose lists are each empty or of one length.
Floor floor_of(const TrialComparison& compared);

}  // namespace opflake::rerun
