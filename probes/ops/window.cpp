#include "probes/ops/window.hpp"

#include <algorithm>

namespace opflake::ops {
namespace {

std::int32_t place_along(const spec::SlidingWindow& window, std::size_t axis, std::int64_t at) {
  const std::int64_t size = window.input[axis];
  if (window.overhang[axis] && at >= size + window.pads_end[axis]) return kOverhang;
  return at < 0 || at >= size ? kPadding : at;
}

}  // namespace

std::vector<std::int32_t> window_places(const spec::SlidingWindow& window) {
  // The table for the axes so far grows by one axis at a time.
  std::vector<std::int32_t> places{0};
  std::int64_t taps = 1, positions = 1;
  for (std::size_t axis = 0; axis < window.input.size(); ++axis) {
    const std::int64_t size = window.input[axis], kernel = window.kernel[axis], outputs = window.output[axis];
    std::vector<std::int32_t> deeper(places.size() * kernel * outputs);
    auto next = deeper.begin();
    for (std::int64_t tap = 0; tap < taps * kernel; ++tap) {
      const std::int64_t first = tap % kernel * window.dilations[axis] - window.pads_begin[axis];
      for (std::int64_t position = 0; position < positions; ++position) {
        const std::int32_t outer = places[tap / kernel * positions + position];
        for (std::int64_t step = 0, at = first; step < outputs; ++step, at += window.strides[axis]) {
          const std::int32_t inner = place_along(window, axis, at);
          *next++ = outer < 0 || inner < 0 ? std::min(outer, inner) : outer * size + inner;
        }
      }
    }
    places = std::move(deeper);
    taps *= kernel;
    positions *= outputs;
  }
  return places;
}

}  // namespace opflake::ops
