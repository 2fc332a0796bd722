#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "probes/spec/case.hpp"

/// What a pool and its probes say to each other: one line of JSON each way, for each step. Tensors do not travel in
/// messages: they lie in shared memory, in a slot for each trial of a batch.
namespace opflake::spec {

constexpr int kChannelDescriptor = 3;
constexpr int kMemoryDescriptor = 4;

enum class Step {
  fork,     // to a probe: start the level's worker, on the channel that comes with the order
  end,      // to a probe: kill that worker, and say how it ended
  load,     // take up a case, or with none drop it
  prepare,  // fill the slots with the trials' inputs, references and envelopes
  judge,    // inspect the case's `actual` and `expected` against the first slot
  run,      // run the slots through a backend
};
constexpr auto names_of(Step) { return name_list("fork", "end", "load", "prepare", "judge", "run"); }

/// How a kernel is run.
struct Variation {
  int threads = 1;
  int repeats = 1;  // on the same inputs
  bool in_place = false;
  bool dirty_output = false;  // the output buffer starts as NaN, not as zeros
  bool spreads = false;       // measure what advice on a bound needs
  bool inspect = false;
};

struct Order {
  Step step = Step::load;
  std::optional<Isa> level;
  std::string opcase;
  bool narrow_steps = false;  // the case's, which its JSON leaves out
  int slots = 0;
  int first_trial = 0;
  int trials = 0;
  int hashed_trial = 0;  // the one whose bits are compared
  Backend backend = Backend::native;
  Variation variation;
  double typical = 0;  // size of an output element, which the forms of the spreads are scaled by
};

struct Answer {
  std::string error;  // the step failed for a reason that is not the kernel's
  std::string onednn_version;
  double scale = 0;
  double envelope = 0;
  double typical = 0;
  ReplayCell cell;  // over the trials of this order
  std::optional<Inspection> output;
  std::optional<Inspection> expected;
  int wait_status = 0;
};

/// Where a trial's tensors lie in its slot. The reference and the envelope are doubles.
struct Slot {
  std::map<std::string, std::size_t> inputs;
  std::size_t reference = 0;
  std::size_t envelope = 0;
  std::size_t bytes = 0;
};

Slot slot_of(const OpCase& opcase);

/// A trial's inputs are those of the same case with this seed. A case without one gets the same trials every time,
/// so that hosts agree, and so do two runs.
inline std::uint64_t seed_of(const OpCase& opcase, int trial) { return opcase.seed.value_or(1'000'000) + trial; }

/// Whether the case's `expected` and `actual` belong to the inputs of its first trial.
inline bool owns_results(const OpCase& opcase) { return opcase.seed || !opcase.random(); }

/// Adds later trials to a cell. Where their worker was lost, the cell says so, and keeps what it had measured.
void accumulate(ReplayCell& cell, const ReplayCell& more);

/// Each ends with a newline.
std::string line_of(const Order& order);
std::string line_of(const Answer& answer);
Order order_from(std::string_view line);
Answer answer_from(std::string_view line);

}  // namespace opflake::spec
