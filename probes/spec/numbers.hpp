#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "storage/model/dtype.hpp"

/// The element types' encodings. Without branches, so that loops over them vectorise.
namespace opflake::spec {

constexpr int size_of(Dtype dtype) {
  constexpr std::array kSizes{8, 4, 2, 2, 4, 1, 1};
  return kSizes[static_cast<std::size_t>(dtype)];
}

struct Range {
  double lowest;
  double highest;
  double least_normal;
};

constexpr Range range_of(Dtype dtype) {
  constexpr std::array<Range, 7> kRanges{{{-0x1.fffffffffffffp1023, 0x1.fffffffffffffp1023, 0x1p-1022},
                                          {-0x1.fffffep127, 0x1.fffffep127, 0x1p-126},
                                          {-0x1.fep127, 0x1.fep127, 0x1p-126},
                                          {-65504, 65504, 0x1p-14},
                                          {INT32_MIN, INT32_MAX, 0},
                                          {-128, 127, 0},
                                          {0, 255, 0}}};
  return kRanges[static_cast<std::size_t>(dtype)];
}

struct Bf16 {
  std::uint16_t bits;

  explicit Bf16(float value) {
    const auto wide = std::bit_cast<std::uint32_t>(value);
    bits = std::isnan(value) ? 0x7fc0 : (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
  }
  operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }
};

struct F16 {
  std::uint16_t bits;

  explicit F16(float value) {
    const auto wide = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t size = wide & 0x7fffffff;
    // Adding one half leaves the subnormal's digits, rounded, in the low bits.
    const std::uint32_t subnormal = std::bit_cast<std::uint32_t>(std::abs(value) + 0.5F) - 0x3f000000;
    const std::uint32_t normal = std::min((size - 0x38000000 + 0xfff + (size >> 13 & 1)) >> 13, 0x7c00U);
    bits = (wide >> 16 & 0x8000) | (size > 0x7f800000 ? 0x7e00 : size < 0x38800000 ? subnormal : normal);
  }
  operator float() const {
    const std::uint32_t size = bits & 0x7fffU;
    const std::uint32_t subnormal = std::bit_cast<std::uint32_t>(static_cast<int>(size) * 0x1p-24F);
    const std::uint32_t normal = (size << 13) + (size >= 0x7c00 ? 0x70000000 : 0x38000000);
    return std::bit_cast<float>((bits & 0x8000U) << 16 | (size < 0x400 ? subnormal : normal));
  }
};

/// The nearest value of the stored type. Integers round half to even and saturate, and NaN becomes their lowest.
template <class Stored, class Real>
Stored narrow(Real value) {
  if constexpr (std::is_integral_v<Stored>) {
    constexpr double kLowest = std::numeric_limits<Stored>::min(), kHighest = std::numeric_limits<Stored>::max();
    return static_cast<Stored>(std::nearbyint(std::min(kHighest, std::max(kLowest, static_cast<double>(value)))));
  } else {
    return static_cast<Stored>(value);
  }
}

/// Calls `visit` with a null pointer to the type that stores `dtype`.
template <class Visitor>
auto with_stored_type(Dtype dtype, Visitor visit) {
  switch (dtype) {
    case Dtype::f64:
      return visit(static_cast<double*>(nullptr));
    case Dtype::f32:
      return visit(static_cast<float*>(nullptr));
    case Dtype::bf16:
      return visit(static_cast<Bf16*>(nullptr));
    case Dtype::f16:
      return visit(static_cast<F16*>(nullptr));
    case Dtype::s32:
      return visit(static_cast<std::int32_t*>(nullptr));
    case Dtype::s8:
      return visit(static_cast<std::int8_t*>(nullptr));
    default:
      return visit(static_cast<std::uint8_t*>(nullptr));
  }
}

inline double round_to(Dtype dtype, double value) {
  return with_stored_type(dtype, [value]<class Stored>(Stored*) -> double { return narrow<Stored>(value); });
}

}  // namespace opflake::spec
