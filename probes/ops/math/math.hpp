#pragma once

#include <cstddef>
#include <cstdint>

#include "storage/model/dtype.hpp"

/// The few loops that every op is made of. They are built once per ISA level, each level as a module of its own, and
/// reached through these tables, so that code from different levels is never linked together.
namespace opflake::ops {

using Count = std::int64_t;

enum class Unary { abs, sqrt, round, trunc, exp, expm1, log, log1p, tanh, erf, sin, cos };
enum class Binary { add, sub, mul, div, max, min, pow, greater, mask };
enum class Reduction { sum, prod, max, min };

/// A tensor seen as [outer, size, inner].
struct Axis {
  Count outer;
  Count size;
  Count inner;
};

/// Arithmetic in one precision. An output may be one of the inputs of `unary` and `binary`.
struct Math {
  int element_size;
  void (*load)(Dtype dtype, const void* stored, void* out, Count count);
  void (*store)(Dtype dtype, const void* in, void* stored, Count count);
  void (*unary)(Unary function, const void* in, void* out, Count count);
  /// A side that does not step is one number.
  void (*binary)(Binary function, const void* left, bool left_steps, const void* right, bool right_steps, void* out,
                 Count count);
  void (*reduce)(Reduction reduction, const void* in, Axis axis, void* out);
  /// Running sums, one term after another.
  void (*scan)(const void* in, Axis axis, void* out);
  /// Row-major: [rows, terms] by [terms, columns].
  void (*gemm)(const void* left, const void* right, void* out, Count rows, Count terms, Count columns);
  /// out[row * out_stride + column] = in[row * row_stride + column * column_stride]
  void (*copy)(const void* in, Count row_stride, Count column_stride, void* out, Count out_stride, Count rows,
               Count columns);
  /// Picks `count` places along the axis; a negative index gives `fill`.
  void (*take)(const void* in, Axis axis, const std::int32_t* index, Count count, double fill, void* out);
  /// The transpose of `take`: adds to `out`, which `axis` describes.
  void (*add_at)(const void* in, Axis axis, const std::int32_t* index, Count count, bool atomic, void* out);
};

/// Random values of a tensor: uniform between two numbers, or normal with them as mean and deviation.
struct Draw {
  Dtype dtype;
  bool normal;
  double first;
  double second;
  std::uint64_t key;
};

/// Turns a reference, and an envelope in units of `unit`, into what an output of `dtype` is held to.
struct Finish {
  Dtype dtype;
  double unit;
  double relative;  // for rounding the output itself
  double least;
};

/// The distance from `expected` may be atol + rtol * |expected|, or so many of `envelope` where it is given.
struct Bound {
  const double* expected;
  const double* envelope;
  double atol;
  double rtol;
  double envelopes = 1;
};

struct Excess {
  double error = 0;  // the greatest distance; infinite where a NaN or an infinity is not matched
  double bound = 0;  // there
  double ratio = 0;  // the greatest distance over its bound
};

struct Level {
  const char* name;
  const char* instructions;  // as Eigen reports them
  Math f32;
  Math f64;
  /// The same bits at every level and on every host.
  void (*draw)(const Draw& draw, void* stored, Count count);
  void (*finish)(const Finish& finish, double* reference, double* envelope, Count count);
  /// Sets `excess[i]`, which starts at zero, to what the output reaches against `bounds[i]`.
  void (*compare)(Dtype dtype, const void* output, Count count, const Bound* bounds, Excess* excess, int bound_count);
};

/// 80-bit arithmetic, for the reference of f64.
const Math& wide_math();

}  // namespace opflake::ops
