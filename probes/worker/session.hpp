#pragma once

#include <functional>
#include <map>
#include <memory>

#include "probes/ops/onednn.hpp"
#include "probes/spec/messages.hpp"
#include "probes/worker/measure.hpp"

namespace opflake::worker {

/// The level that a worker was started for, and what oneDNN made of it.
struct Cap {
  Isa level;
  std::optional<Isa> effective;
};

/// A worker's hold on one case: its slots in shared memory, and the kernels made for it.
class Session {
 public:
  Session(const spec::Order& load, Cap cap);

  spec::Answer prepare(const spec::Order& order);
  spec::Answer judge() const;
  spec::Answer run(const spec::Order& order);

 private:
  using KernelRun = std::function<void(const ops::Stored&)>;

  ops::Stored inputs_in(int slot) const;
  TrialReference standard_for(int slot, int trial) const;
  /// Names the kernel in the cell. Throws Unsupported.
  KernelRun runner_for(const spec::Order& order, ReplayCell& cell);
  void run_once(const KernelRun& runner, int slot, const spec::Variation& variation);

  spec::OpCase opcase_;
  Cap cap_;
  spec::Slot slot_;
  std::size_t shared_bytes_;
  // Kernels get the slots read-only: one that wrote to its inputs would spoil the other cells.
  std::shared_ptr<std::byte> readable_;
  std::shared_ptr<std::byte> writable_;
  std::size_t output_bytes_;
  std::shared_ptr<std::byte> output_;
  std::map<int, ops::onednn::Kernel> kernels_;  // by thread count
};

}  // namespace opflake::worker
