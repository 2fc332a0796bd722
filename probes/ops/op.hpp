#pragma once

#include <map>
#include <string_view>

#include "probes/ops/array.hpp"
#include "probes/ops/call.hpp"

namespace opflake::ops {

/// Where each of a case's inputs lies, in its own type.
using Stored = std::map<std::string, const void*, std::less<>>;

/// What an op computes from.
struct Inputs {
  const spec::OpCase& opcase;
  const Math& math;
  const Stored& stored;
  bool reference = false;  // the envelope is wanted too
  int threads = 1;
  std::map<std::string, Array, std::less<>> replaced;  // stand in for the stored ones

  Array operator[](std::string_view input) const;
  /// Shaped to broadcast against `src`; `absent` where the case does not have it.
  Array parameter(std::string_view input, double absent) const;
  std::vector<std::int32_t> indices(std::string_view input) const;
  /// Rounded to the kernels' precision, as they get it.
  double attribute(std::string_view name) const;
};

struct Result {
  Array value;
  /// How far rounding can move each element, in units of the accumulator's roundoff, before the output is stored.
  Array envelope = 0;
  bool exact = false;  // it only moves or picks values
};

struct Op {
  Result (*evaluate)(const Inputs& in);
  /// Throws Unsupported.
  PrimitiveCall (*onednn)(const spec::OpCase& opcase);
};

extern const Op kMatmul, kConvolution, kPool, kSoftmax, kNorm, kLrn, kUnary, kBinary, kReduce, kTranspose, kQuantize,
    kScatterAdd, kAttention, kCumsum, kDistance, kResize, kEmbeddingBag;

const Op& op_of(const spec::OpCase& opcase);

/// These add the case's scales, zero points and post-ops to its op.
Result evaluate(const Inputs& in);
PrimitiveCall onednn_call(const spec::OpCase& opcase);

/// The type that kernels sum in: f64 where the case has any, and else f32.
Dtype accumulator_of(const spec::OpCase& opcase);

/// Whether every input holds integers, and no post-op takes them to floating point.
bool on_integers(const spec::OpCase& opcase);

/// Runs the op in the level's own arithmetic, and stores its output.
void run_native(const spec::OpCase& opcase, const Level& level, const Stored& stored, int threads, void* output);

/// Computes each output element in a wider type, and the absolute error that rounding can cause in it.
void compute_reference(const spec::OpCase& opcase, const Level& level, const Stored& stored, double* reference,
                       double* envelope);

/// Fills an input, with the same bits at every level. The seed matters only to one that is random.
void fill_input(const spec::Tensor& tensor, std::string_view name, const Level& level, std::uint64_t seed,
                void* stored);

}  // namespace opflake::ops
