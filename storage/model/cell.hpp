#pragma once

#include <optional>
#include <string>

#include "storage/model/machine.hpp"

namespace opflake {

enum class CellStatus { pass, fail, mixed, crash, timeout, unsupported, unavailable };
constexpr auto names_of(CellStatus) {
  return name_list("pass", "fail", "mixed", "crash", "timeout", "unsupported", "unavailable");
}

/// What one configuration of the matrix did, in an op replay or a rerun of the user's test.
struct Cell {
  Isa isa = Isa::sse41;
  Backend backend = Backend::native;
  CellStatus status = CellStatus::unavailable;
  std::string kernel;
  int trials = 0;
  int failures = 0;
  std::optional<Isa> effective_isa;     // the level that the library says it ran at
  std::optional<double> error;          // greatest absolute difference
  std::optional<double> over_bound;     // greatest error over the test's bound; it fails above 1
  std::optional<double> over_envelope;  // greatest error over what rounding can do; rounding explains up to 1
  std::string bits;                     // hash of the output; equal in cells that gave the same bits
  std::string host;
  std::string onednn_version;
  std::string method;  // how the level was imposed
  std::string detail;  // proof that it took effect, or why the cell did not run
};

/// One factor varied alone, beside the matrix.
struct Experiment {
  std::string varied;  // "threads", "repeats", "seeds", "in-place", "output-buffer"
  bool changes_outcome = false;
  bool changes_bits = false;
  std::string detail;
};

}  // namespace opflake
