#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "server/replay/worker.hpp"

namespace opflake::replay {

/// A cell of the matrix, and the worker that runs it.
struct Place {
  Isa isa = Isa::sse41;
  Backend backend = Backend::native;
  std::size_t probe = 0;
  Worker* worker = nullptr;  // without one, the cell is unavailable
};

/// One case, set up on the workers. Each batch of trials is prepared once, by one worker, and run by all.
class Bench {
 public:
  Bench(const spec::OpCase& opcase, std::string text, Worker& preparer, const Workplace& workplace);

  const spec::OpCase& opcase() const { return opcase_; }
  void warm_up(std::span<const Place> places);

  /// The size of the first trial's reference, and the case's own tensors against it.
  spec::Answer judge();
  /// The first trial's reference; empty if it cannot be made.
  std::vector<double> reference();

  /// A cell for each place, over so many trials from the first one given. One that cannot run, or whose worker is
  /// lost, says so and is not tried again.
  std::vector<ReplayCell> sweep(std::span<const Place> places, const spec::Variation& variation, int first, int trials);

  std::optional<Inspection> inspect(const Place& place, spec::Variation variation, int trial);

  /// A bench for another case on the same workers. This one is not to be used after it.
  Bench other(const spec::OpCase& opcase) const;

 private:
  spec::Answer ask_preparer(const spec::Order& order);
  /// Nothing, or the answer that says why not.
  std::optional<spec::Answer> prepare(int first, int trials);
  void run_batch(std::span<const Place> places, spec::Order order, std::vector<ReplayCell>& cells);

  const spec::OpCase& opcase_;
  Worker& preparer_;
  const Workplace& workplace_;
  spec::Slot slot_;
  int slots_;
  std::shared_ptr<const std::string> load_;
  std::pair<int, int> prepared_;  // the first trial in the slots, and how many
  double typical_ = 0;
};

}  // namespace opflake::replay
