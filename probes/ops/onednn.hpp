#pragma once

#include <memory>
#include <optional>
#include <string>

#include "probes/ops/op.hpp"

/// All that a probe asks of oneDNN. Nothing here depends on the library's version, so only onednn.cpp is compiled
/// again for another one.
namespace opflake::ops::onednn {

std::string version();

/// Caps the library at a level, which works once in a process, before any other call. Returns the level that it then
/// says is in effect; nothing for one that has no name here.
std::optional<Isa> cap(Isa level);

class Kernel {
 public:
  /// Throws Unsupported.
  Kernel(PrimitiveCall call, int threads);
  ~Kernel();

  /// Of the implementation that the library chose, such as "jit:avx2".
  const std::string& name() const;
  /// Where the call could not be made as described; else empty.
  const std::string& remark() const;

  /// An input at the output's address is overwritten in place. The library's own output buffer, where the layout
  /// needs one, starts with `filler` in every byte.
  void run(const Stored& inputs, void* output, int filler);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace opflake::ops::onednn
