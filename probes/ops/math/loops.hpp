#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>

#include "probes/ops/math/math.hpp"
#include "probes/spec/numbers.hpp"

/// The parts of Math that are plain loops, which the compiler vectorises for the level.
namespace opflake::ops::loops {

template <class In, class Out, class Function>
void map(const In* in, Out* out, Count count, Function function) {
#pragma omp simd
  for (Count i = 0; i < count; ++i) out[i] = function(in[i]);
}

template <class T>
void load(Dtype dtype, const void* stored, void* out, Count count) {
  spec::with_stored_type(dtype, [=]<class Stored>(Stored*) {
    map(static_cast<const Stored*>(stored), static_cast<T*>(out), count,
        [](const Stored& x) { return static_cast<T>(x); });
  });
}

template <class T>
void store(Dtype dtype, const void* in, void* stored, Count count) {
  spec::with_stored_type(dtype, [=]<class Stored>(Stored*) {
    map(static_cast<const T*>(in), static_cast<Stored*>(stored), count, [](T x) { return spec::narrow<Stored>(x); });
  });
}

template <class T>
void unary(Unary function, const void* in, void* out, Count count) {
  const auto each = [&](auto apply) { map(static_cast<const T*>(in), static_cast<T*>(out), count, apply); };
  switch (function) {
    case Unary::abs:
      return each([](T x) { return std::abs(x); });
    case Unary::sqrt:
      return each([](T x) { return std::sqrt(x); });
    case Unary::round:
      return each([](T x) { return std::nearbyint(x); });
    case Unary::trunc:
      return each([](T x) { return std::trunc(x); });
    case Unary::exp:
      return each([](T x) { return std::exp(x); });
    case Unary::expm1:
      return each([](T x) { return std::expm1(x); });
    case Unary::log:
      return each([](T x) { return std::log(x); });
    case Unary::log1p:
      return each([](T x) { return std::log1p(x); });
    case Unary::tanh:
      return each([](T x) { return std::tanh(x); });
    case Unary::erf:
      return each([](T x) { return std::erf(x); });
    case Unary::sin:
      return each([](T x) { return std::sin(x); });
    case Unary::cos:
      return each([](T x) { return std::cos(x); });
  }
}

template <class T>
void binary(Binary function, const void* left, bool left_steps, const void* right, bool right_steps, void* out,
            Count count) {
  const auto each = [=, a = static_cast<const T*>(left), b = static_cast<const T*>(right),
                     c = static_cast<T*>(out)](auto apply) {
    if (!left_steps) return map(b, c, count, [=, x = *a](T y) { return apply(x, y); });
    if (!right_steps) return map(a, c, count, [=, y = *b](T x) { return apply(x, y); });
#pragma omp simd
    for (Count i = 0; i < count; ++i) c[i] = apply(a[i], b[i]);
  };
  switch (function) {
    case Binary::add:
      return each([](T x, T y) { return x + y; });
    case Binary::sub:
      return each([](T x, T y) { return x - y; });
    case Binary::mul:
      return each([](T x, T y) { return x * y; });
    case Binary::div:
      return each([](T x, T y) { return x / y; });
    case Binary::max:
      return each([](T x, T y) { return std::isnan(y) ? y : x < y ? y : x; });
    case Binary::min:
      return each([](T x, T y) { return std::isnan(y) ? y : y < x ? y : x; });
    case Binary::pow:
      return each([](T x, T y) { return std::pow(x, y); });
    case Binary::greater:
      return each([](T x, T y) { return x > y ? T{1} : T{0}; });
    case Binary::mask:
      return each([](T x, T y) { return y != 0 ? x : T{0}; });
  }
}

/// One term after another.
template <class T>
void reduce(Reduction reduction, const void* in, Axis axis, void* out) {
  constexpr std::array kSteps{Binary::add, Binary::mul, Binary::max, Binary::min};
  for (Count outer = 0; outer < axis.outer; ++outer) {
    const T* terms = static_cast<const T*>(in) + outer * axis.size * axis.inner;
    T* result = static_cast<T*>(out) + outer * axis.inner;
    std::copy_n(terms, axis.inner, result);
    for (Count term = 1; term < axis.size; ++term) {
      binary<T>(kSteps[static_cast<std::size_t>(reduction)], result, true, terms + term * axis.inner, true, result,
                axis.inner);
    }
  }
}

template <class T>
void scan(const void* in, Axis axis, void* out) {
  const Count block = axis.size * axis.inner;
  for (Count start = 0; start < axis.outer * block; start += block) {
    const T* terms = static_cast<const T*>(in) + start;
    T* sums = static_cast<T*>(out) + start;
    std::copy_n(terms, axis.inner, sums);
    for (Count i = axis.inner; i < block; ++i) sums[i] = sums[i - axis.inner] + terms[i];
  }
}

/// One term after another.
template <class T>
void gemm(const void* left, const void* right, void* out, Count rows, Count terms, Count columns) {
  for (Count row = 0; row < rows; ++row) {
    T* sums = static_cast<T*>(out) + row * columns;
    std::fill_n(sums, columns, 0);
    for (Count term = 0; term < terms; ++term) {
      const T factor = static_cast<const T*>(left)[row * terms + term];
      for (Count i = 0; i < columns; ++i) sums[i] += factor * static_cast<const T*>(right)[term * columns + i];
    }
  }
}

template <class T>
void copy(const void* in, Count row_stride, Count column_stride, void* out, Count out_stride, Count rows,
          Count columns) {
  // Narrow strips keep the cache lines that a transpose reads until all of each is used.
  const Count strip = column_stride == 1 ? columns : 8;
  for (Count start = 0; start < columns; start += strip) {
    for (Count row = 0; row < rows; ++row) {
      const T* from = static_cast<const T*>(in) + row * row_stride;
      T* to = static_cast<T*>(out) + row * out_stride;
      for (Count i = start, end = std::min(columns, start + strip); i < end; ++i) to[i] = from[i * column_stride];
    }
  }
}

template <class T>
void take(const void* in, Axis axis, const std::int32_t* index, Count count, double fill, void* out) {
  // A window's places are mostly consecutive, so they are copied in runs, found once for all of `outer`.
  for (Count start = 0, end = 0; start < count; start = end) {
    const bool filled = index[start] < 0;
    for (end = start + 1; end < count && index[end] == index[end - 1] + !filled;) ++end;
    const Count length = (end - start) * axis.inner;
    for (Count outer = 0; outer < axis.outer; ++outer) {
      T* to = static_cast<T*>(out) + (outer * count + start) * axis.inner;
      if (filled) {
        std::fill_n(to, length, fill);
      } else {
        map(static_cast<const T*>(in) + (outer * axis.size + index[start]) * axis.inner, to, length,
            [](T x) { return x; });
      }
    }
  }
}

template <class T>
void add_at(const void* in, Axis axis, const std::int32_t* index, Count count, bool atomic, void* out) {
  const T* from = static_cast<const T*>(in);
  for (Count outer = 0; outer < axis.outer; ++outer) {
    for (Count place = 0; place < count; ++place, from += axis.inner) {
      if (index[place] < 0) continue;
      T* to = static_cast<T*>(out) + (outer * axis.size + index[place]) * axis.inner;
      if constexpr (sizeof(T) <= sizeof(double)) {
        for (Count i = 0; atomic && i < axis.inner; ++i)
          std::atomic_ref(to[i]).fetch_add(from[i], std::memory_order_relaxed);
        if (atomic) continue;
      }
      if (axis.inner == 1) {
        *to += *from;
      } else {
        for (Count i = 0; i < axis.inner; ++i) to[i] += from[i];
      }
    }
  }
}

template <class T>
constexpr Math kMath{sizeof(T), load<T>, store<T>, unary<T>, binary<T>, reduce<T>,
                     scan<T>,   gemm<T>, copy<T>,  take<T>,  add_at<T>};

}  // namespace opflake::ops::loops
