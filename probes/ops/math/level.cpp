// One ISA level's module: Eigen, and the plain loops, built with that level's instructions.

#include <features.h>

// Lets the compiler call glibc's vector functions, which the headers declare only under -ffast-math.
#if __GLIBC_PREREQ(2, 35) && !defined(__clang__)
#define OPFLAKE_VECTOR_FUNCTION extern "C" __attribute__((simd("notinbranch")))
OPFLAKE_VECTOR_FUNCTION double erf(double) noexcept;
OPFLAKE_VECTOR_FUNCTION double tanh(double) noexcept;
OPFLAKE_VECTOR_FUNCTION double exp(double) noexcept;
OPFLAKE_VECTOR_FUNCTION double expm1(double) noexcept;
OPFLAKE_VECTOR_FUNCTION double log(double) noexcept;
OPFLAKE_VECTOR_FUNCTION double log1p(double) noexcept;
OPFLAKE_VECTOR_FUNCTION double pow(double, double) noexcept;
OPFLAKE_VECTOR_FUNCTION float expm1f(float) noexcept;
OPFLAKE_VECTOR_FUNCTION float log1pf(float) noexcept;
OPFLAKE_VECTOR_FUNCTION float powf(float, float) noexcept;
#endif

#include <unsupported/Eigen/SpecialFunctions>

#include "probes/ops/math/compare.hpp"
#include "probes/ops/math/draw.hpp"

namespace opflake::ops {
namespace {

template <class T>
using Vector = Eigen::Array<T, Eigen::Dynamic, 1>;
template <class T>
using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

void eigen_unary(Unary function, const void* in, void* out, Count count) {
  const Eigen::Map<const Vector<float>> x(static_cast<const float*>(in), count);
  Eigen::Map<Vector<float>> y(static_cast<float*>(out), count);
  if (function == Unary::exp) {
    y = x.exp();
  } else if (function == Unary::log) {
    y = x.log();
  } else if (function == Unary::tanh) {
    y = x.tanh();
  } else if (function == Unary::erf) {
    y = x.erf();
  } else {
    loops::unary<float>(function, in, out, count);
  }
}

template <class T>
void eigen_reduce(Reduction reduction, const void* in, Axis axis, void* out) {
  if (axis.inner > 1) return loops::reduce<T>(reduction, in, axis, out);
  for (Count row = 0; row < axis.outer; ++row) {
    const Eigen::Map<const Vector<T>> terms(static_cast<const T*>(in) + row * axis.size, axis.size);
    static_cast<T*>(out)[row] = reduction == Reduction::sum    ? terms.sum()
                                : reduction == Reduction::prod ? terms.prod()
                                : reduction == Reduction::max  ? terms.template maxCoeff<Eigen::PropagateNaN>()
                                                               : terms.template minCoeff<Eigen::PropagateNaN>();
  }
}

template <class T>
void eigen_gemm(const void* left, const void* right, void* out, Count rows, Count terms, Count columns) {
  Eigen::Map<Matrix<T>>(static_cast<T*>(out), rows, columns).noalias() =
      Eigen::Map<const Matrix<T>>(static_cast<const T*>(left), rows, terms) *
      Eigen::Map<const Matrix<T>>(static_cast<const T*>(right), terms, columns);
}

template <class T>
Math eigen_math() {
  Math math = loops::kMath<T>;
  math.reduce = eigen_reduce<T>;
  math.gemm = eigen_gemm<T>;
  if (std::is_same_v<T, float>) math.unary = eigen_unary;
  return math;
}

}  // namespace

extern "C" __attribute__((visibility("default"))) const Level* opflake_level() {
  // Eigen blocks its sums by cache size. Fixed sizes give a level the same bits on every host.
  Eigen::setCpuCacheSizes(32 << 10, 1 << 20, 8 << 20);
  static const Level level{OPFLAKE_LEVEL,       Eigen::SimdInstructionSetsInUse(),
                           eigen_math<float>(), eigen_math<double>(),
                           random::draw,        judging::finish,
                           judging::compare};
  return &level;
}

}  // namespace opflake::ops
