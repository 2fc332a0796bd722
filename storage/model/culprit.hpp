#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "storage/model/names.hpp"

namespace opflake {

/// What is wrong with a culprit.
enum class OpFault {
  own_error,     // it errs beyond its floor on the inputs that it was given
  cancellation,  // it is sound, but cancels the digits that the ops before it kept
  overflow,      // its exact result is finite, but does not fit its type
  underflow,     // its exact result is too small for its type to hold all its digits
  mismatch,      // a custom op differs from its twin, which float64 does not change
  narrowing,     // it is the first in a coarser type than the test compares in
  race           // its bits vary on equal inputs
};
constexpr auto names_of(OpFault) {
  return name_list("own-error", "cancellation", "overflow", "underflow", "mismatch", "narrowing", "race");
}

/// A tensor that a traced op took or gave.
struct TracedTensor {
  std::vector<std::int64_t> shape;
  std::string dtype;   // as the framework names it: "float32", "quint8"
  std::string layout;  // "contiguous", "channels_last", or its strides
};

/// The op at fault in a failed test.
struct Culprit {
  std::string op;    // "aten.native_group_norm"; "numpy" for a line of NumPy code
  std::string file;  // with `line`, the innermost place in the user's code
  int line = 0;
  std::string code;     // the text of that line
  std::string module;   // its path in the model: "Encoder.layers.3.norm"
  std::string forward;  // for an op of the backward pass, "file:line" of the call that it differentiates
  std::string twin;     // for a mismatch, the op and line at which the test's other side computes the same
  std::vector<TracedTensor> inputs;
  std::vector<TracedTensor> outputs;
  std::string kernel;  // oneDNN's, if it ran one
  OpFault fault = OpFault::own_error;
  double floors = 0;       // its error, over what a sound kernel's may be
  std::int64_t index = 0;  // its place among the traced ops
  bool confirmed = false;  // with its result computed in a wider type, the comparison holds
  std::string script;      // a standalone program that shows the fault
};

/// One op of a trace, or the worst of several neighbours in a long one.
struct TracePoint {
  std::int64_t index = 0;
  std::string op;
  int line = 0;
  double floors = 0;         // its own error
  double amplification = 0;  // of the errors in its inputs
};

}  // namespace opflake
