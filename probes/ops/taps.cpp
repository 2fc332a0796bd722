#include "probes/ops/taps.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace opflake::ops {
namespace {

using Real = long double;

// ONNX's Resize along one axis.
class Sampler {
 public:
  Sampler(const spec::OpCase& opcase, std::int64_t size, const spec::Stretch& stretch)
      : mode_(opcase.text("mode")),
        grid_(opcase.text("coordinate_transformation_mode")),
        rounding_(opcase.text("nearest_mode")),
        cubic_(opcase.number("cubic_coeff_a")),
        inside_only_(opcase.whole("exclude_outside") && mode_ != "nearest"),
        size_(size),
        samples_(stretch.size),
        inputs_(stretch.factor ? 1 : size),
        outputs_(stretch.factor.value_or(stretch.size)),
        widening_(opcase.whole("antialias") && mode_ != "nearest" ? std::max<Real>(1, inputs_ / outputs_) : 1) {
    if (grid_ != "align_corners") return;
    inputs_ = size - 1;
    outputs_ = std::max<std::int64_t>(1, samples_ - 1);
  }

  Real radius() const { return (mode_ == "cubic" ? 2 : 1) * widening_; }
  double weight_noise() const { return (mode_ == "cubic" ? 16 : 2) / widening_; }

  Real coordinate(std::int64_t sample) const {
    if (grid_ == "align_corners" || grid_ == "asymmetric") return sample * inputs_ / outputs_;
    if (grid_ == "pytorch_half_pixel" && samples_ == 1) return 0;
    const Real centring = grid_ == "half_pixel_symmetric" ? (size_ - samples_ * inputs_ / outputs_) / 2 : 0;
    return centring + (sample + 0.5L) * inputs_ / outputs_ - 0.5L;
  }

  // Of the step between samples, its product and the shift. With a short binary step all are exact, and then a
  // nearest sample at a tie has no excuse.
  Real roundings() const { return mode_ == "nearest" && std::fmod(inputs_ / outputs_, 0x1p-8L) == 0 ? 0 : 3; }

  // Of so many places from the first.
  std::vector<Real> weights(Real coordinate, std::int64_t first, std::int64_t count) const {
    std::vector<Real> weights;
    for (std::int64_t place = first; place < first + count; ++place)
      weights.push_back(inside_only_ && (place < 0 || place >= size_) ? 0 : filter(place, coordinate));
    const Real total = std::accumulate(weights.begin(), weights.end(), Real{0});
    for (Real& weight : weights) weight = total == 0 ? 0 : weight / total;
    return weights;
  }

 private:
  Real nearest(Real coordinate) const {
    if (rounding_ == "floor") return std::floor(coordinate);
    if (rounding_ == "ceil") return std::ceil(coordinate);
    return rounding_ == "round_prefer_ceil" ? std::floor(coordinate + 0.5L) : std::ceil(coordinate - 0.5L);
  }

  Real filter(std::int64_t place, Real coordinate) const {
    if (mode_ == "nearest") return place == nearest(coordinate);
    const Real x = std::abs(place - coordinate) / widening_;
    if (mode_ == "linear") return std::max<Real>(0, 1 - x);
    if (x < 1) return ((cubic_ + 2) * x - (cubic_ + 3)) * x * x + 1;
    return x < 2 ? cubic_ * (x - 1) * (x - 2) * (x - 2) : 0;
  }

  std::string_view mode_;
  std::string_view grid_;
  std::string_view rounding_;
  Real cubic_;
  bool inside_only_;
  std::int64_t size_;
  std::int64_t samples_;
  Real inputs_;  // so many places lie between so many samples; apart, so that a whole coordinate is exact
  Real outputs_;
  Real widening_;
};

}  // namespace

Taps taps_of(const spec::OpCase& opcase, std::int64_t size, const spec::Stretch& stretch, double unit) {
  const Sampler sampler(opcase, size, stretch);
  const auto window = static_cast<std::int64_t>(2 * sampler.radius()) + 2;
  Taps taps{.weight_noise = sampler.weight_noise()};
  const auto make_room = [&](std::int64_t count) {
    taps.count = std::max(taps.count, count);
    taps.places.resize(taps.count * stretch.size, -1);
    for (auto* list : {&taps.weights, &taps.lower, &taps.upper}) list->resize(taps.places.size());
  };
  make_room(1);
  for (std::int64_t sample = 0; sample < stretch.size; ++sample) {
    const Real at = sampler.coordinate(sample), doubt = sampler.roundings() * unit * (std::abs(at) + 1);
    const auto first = static_cast<std::int64_t>(std::floor(at - sampler.radius()));
    const std::vector<Real> exact = sampler.weights(at, first, window);
    const std::vector<Real> lower = sampler.weights(at - doubt, first, window);
    const std::vector<Real> upper = sampler.weights(at + doubt, first, window);
    for (std::int64_t i = 0, used = 0; i < window; ++i) {
      if (exact[i] == 0 && lower[i] == 0 && upper[i] == 0) continue;
      const std::int64_t slot = used++ * stretch.size + sample;
      make_room(used);
      taps.places[slot] = std::clamp<std::int64_t>(first + i, 0, size - 1);
      taps.weights[slot] = exact[i];
      taps.lower[slot] = unit == 0 ? 0 : (lower[i] - exact[i]) / unit;
      taps.upper[slot] = unit == 0 ? 0 : (upper[i] - exact[i]) / unit;
    }
  }
  return taps;
}

}  // namespace opflake::ops
