#pragma once

#include "probes/ops/math/loops.hpp"

/// Random inputs. Each value is a function of its key and position, made with integer and correctly rounded
/// arithmetic alone (no libm, and the module is built without contraction), so its bits are the same everywhere.
namespace opflake::ops::random {

constexpr int kBlock = 256;

// Two rounds of multiplying and folding, each of which takes half of the key.
inline std::uint32_t bits_at(std::uint64_t key, std::uint32_t position) {
  std::uint32_t bits = position + static_cast<std::uint32_t>(key);
  bits = (bits ^ bits >> 16) * 0x7feb352dU + static_cast<std::uint32_t>(key >> 32);
  bits = (bits ^ bits >> 15) * 0x846ca68bU;
  return bits ^ bits >> 16;
}

/// Strictly between 0 and 1.
inline double fraction(std::uint32_t bits) { return (static_cast<std::int32_t>(bits) + 0x1p31 + 0.5) * 0x1p-32; }

inline float logarithm(float x) {
  const std::int32_t exponent = (std::bit_cast<std::int32_t>(x) - 0x3f3504f3) >> 23;
  const auto mantissa = std::bit_cast<float>(std::bit_cast<std::int32_t>(x) - exponent * (1 << 23));
  const float s = (mantissa - 1) / (mantissa + 1), s2 = s * s;
  return exponent * 0.69314718F + s * (2 + s2 * (2.0F / 3 + s2 * (0.4F + s2 * (2.0F / 7))));
}

/// From 0 to pi/2.
inline float sine(float x) {
  const float x2 = x * x;
  return x * (1 + x2 * (-1.0F / 6 + x2 * (1.0F / 120 + x2 * (-1.0F / 5040 + x2 * (1.0F / 362880)))));
}

inline float with_sign(float x, std::uint32_t bit) {
  return std::bit_cast<float>(std::bit_cast<std::uint32_t>(x) ^ bit << 31);
}

// Box and Muller's method, with the angle in the first quadrant and random signs.
inline void normal_block(const Draw& draw, std::uint32_t start, double* values) {
  constexpr int kHalf = kBlock / 2;
  constexpr float kQuarterTurn = 1.57079633F;
  // Short loops, since one that did it all would be a single chain, too long for the CPU to overlap with the next.
  alignas(64) std::array<std::uint32_t, kBlock> bits;
  alignas(64) std::array<float, kHalf> radii;
  alignas(64) std::array<float, kBlock> sines;
#pragma omp simd
  for (int i = 0; i < kBlock; ++i) bits[i] = bits_at(draw.key, start + i);
#pragma omp simd
  for (int i = 0; i < kHalf; ++i) radii[i] = logarithm((static_cast<std::int32_t>(bits[i] >> 1) + 0.5F) * 0x1p-31F);
#pragma omp simd
  for (int i = 0; i < kHalf; ++i) {
    const std::uint32_t turn = bits[kHalf + i];
    const float angle = (static_cast<std::int32_t>(turn >> 2) + 0.5F) * 0x1p-30F * kQuarterTurn;
    radii[i] = std::sqrt(-2 * radii[i]);
    sines[i] = with_sign(sine(angle), turn);
    sines[kHalf + i] = with_sign(sine(kQuarterTurn * 1.0000001F - angle), turn >> 1);
  }
#pragma omp simd
  for (int i = 0; i < kHalf; ++i) {
    const double size = draw.second * radii[i];
    values[i] = draw.first + size * sines[i];
    values[kHalf + i] = draw.first + size * sines[kHalf + i];
  }
}

inline void uniform_block(const Draw& draw, std::uint32_t start, double* values) {
  // Integers are rounded when stored, so each end gets half a step more.
  const double margin = is_integer(draw.dtype) ? 0.5 : 0;
  const double low = draw.first - margin, span = draw.second + margin - low;
#pragma omp simd
  for (int i = 0; i < kBlock; ++i) values[i] = low + span * fraction(bits_at(draw.key, start + i));
  if (draw.dtype != Dtype::f64) return;
  for (int i = 0; i < kBlock; ++i) values[i] += span * 0x1p-32 * (fraction(bits_at(~draw.key, start + i)) - 0.5);
}

inline void draw(const Draw& draw, void* stored, Count count) {
  alignas(64) std::array<double, kBlock> values;
  for (Count start = 0; start < count; start += kBlock) {
    (draw.normal ? normal_block : uniform_block)(Draw(draw), start, values.data());
    loops::store<double>(draw.dtype, values.data(), static_cast<std::byte*>(stored) + start * spec::size_of(draw.dtype),
                         std::min<Count>(kBlock, count - start));
  }
}

}  // namespace opflake::ops::random
