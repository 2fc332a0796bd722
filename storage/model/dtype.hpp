#pragma once

#include "storage/model/names.hpp"

namespace opflake {

enum class Dtype { f64, f32, bf16, f16, s32, s8, u8 };
constexpr auto names_of(Dtype) { return name_list("f64", "f32", "bf16", "f16", "s32", "s8", "u8"); }

constexpr bool is_integer(Dtype dtype) { return dtype >= Dtype::s32; }

/// The greatest relative error of one rounding; zero for integers.
constexpr double unit_roundoff(Dtype dtype) {
  switch (dtype) {
    case Dtype::f64:
      return 0x1p-53;
    case Dtype::f32:
      return 0x1p-24;
    case Dtype::bf16:
      return 0x1p-8;
    case Dtype::f16:
      return 0x1p-11;
    default:
      return 0;
  }
}

}  // namespace opflake
