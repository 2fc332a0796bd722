#include <limits>

#include "probes/ops/noise.hpp"
#include "probes/ops/window.hpp"

namespace opflake::ops {
namespace {

// How many places each output position averages over.
Array divisors(const Inputs& in, const std::vector<std::int32_t>& places, Count positions) {
  const std::int32_t least = in.opcase.whole("count_include_pad") ? kPadding : 0;
  std::vector<std::int32_t> counts(positions);
  for (auto place = places.begin(); place != places.end();) {
    for (std::int32_t& count : counts) count += *place++ >= least;
  }
  return {in.math, {positions}, Dtype::s32, counts.data()};
}

Result evaluate_pool(const Inputs& in) {
  const spec::SlidingWindow window = spec::window_of(in.opcase);
  const std::vector<std::int32_t> places = window_places(window);
  const Count taps = spec::product(window.kernel), positions = spec::product(window.output);
  const Count batch = in.opcase.src().shape[0], channels = in.opcase.src().shape[1];
  const auto pool = [&](Reduction reduction, const Array& images) {
    const double fill = reduction == Reduction::max ? -std::numeric_limits<double>::infinity() : 0;
    Array out(in.math, {batch, channels, positions});
    for (Count i = 0; i < batch; ++i) {
      const Array patches = take(images[i].reshaped({channels, spec::product(window.input)}), 1, places, fill);
      put(out, i, reduce(reduction, patches.reshaped({channels, taps, positions}), {channels, 1, positions}));
    }
    return out;
  };
  const Array x = in["src"];
  if (in.opcase.op == "max_pool") return {.value = pool(Reduction::max, x), .exact = true};
  const Array counts = divisors(in, places, positions), average = pool(Reduction::sum, x) / counts;
  if (!in.reference) return {average};
  return {average, sum_noise(in, pool(Reduction::sum, abs(x)) / counts, average, taps)};
}

PrimitiveCall call_pool(const spec::OpCase& opcase) {
  const bool with_padding = opcase.op == "average_pool" && opcase.whole("count_include_pad");
  PrimitiveCall call = call_for(opcase, Primitive::pooling, "pooling_max");
  if (opcase.op == "average_pool")
    call.algorithm = with_padding ? "pooling_avg_include_padding" : "pooling_avg_exclude_padding";
  call.window = spec::window_of(opcase);
  for (std::size_t axis = 0; axis < call.window.overhang.size(); ++axis) {
    if (with_padding && call.window.overhang[axis])
      throw Unsupported("it cannot count padding and leave out the overhang of ceil_mode");
    call.window.pads_end[axis] += call.window.overhang[axis];
  }
  return call;
}

}  // namespace

const Op kPool{evaluate_pool, call_pool};

}  // namespace opflake::ops
