#include "probes/spec/cuts.hpp"

#include <algorithm>
#include <utility>

#include "probes/spec/geometry.hpp"
#include "storage/model/errors.hpp"

namespace opflake::spec {
namespace {

constexpr std::size_t kMostEqualAxes = 7;
constexpr std::int64_t kVectorWidth = 16;

// Half; half with the same tail past the last whole vector; and for a short axis, one less.
std::vector<std::int64_t> shorter_sizes(std::int64_t size) {
  std::vector<std::int64_t> sizes{(size + 1) / 2};
  const std::int64_t same_tail = size - (size / kVectorWidth + 1) / 2 * kVectorWidth;
  if (same_tail > 0 && same_tail < size && same_tail != sizes[0]) sizes.push_back(same_tail);
  if (size > 3 && size <= 8) sizes.push_back(size - 1);
  return sizes;
}

void cut_values(Tensor& tensor, const Shape& shape, bool keep_end) {
  if (tensor.fill == Fill::data) {
    const Shape strides = strides_of(tensor.shape);
    std::vector<double> kept(product(shape));
    for (std::int64_t i = 0; i < std::ssize(kept); ++i) {
      std::int64_t from = 0, rest = i;
      for (std::size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) {
        from += (rest % shape[axis] + (keep_end ? tensor.shape[axis] - shape[axis] : 0)) * strides[axis];
      }
      kept[i] = tensor.numbers[from];
    }
    tensor.numbers = std::move(kept);
  }
  tensor.shape = shape;
}

}  // namespace

std::vector<Cut> cuts_of(const OpCase& opcase) {
  std::map<std::int64_t, decltype(Cut::axes), std::greater<>> by_size;
  bool has_values = false;
  for (const auto& [name, tensor] : opcase.inputs) {
    has_values |= tensor.fill == Fill::data;
    for (std::size_t axis = 0; axis < tensor.shape.size(); ++axis) {
      if (tensor.shape[axis] > 1) by_size[tensor.shape[axis]].emplace_back(name, axis);
    }
  }
  // Which axes must change together depends on the op, so every set of equal ones is offered.
  std::vector<Cut> cuts;
  for (const auto& [size, axes] : by_size) {
    for (std::int64_t shorter : shorter_sizes(size)) {
      for (unsigned chosen = (1U << std::min(axes.size(), kMostEqualAxes)) - 1; chosen > 0; --chosen) {
        Cut cut{.size = shorter};
        for (std::size_t i = 0; i < axes.size(); ++i) {
          if (chosen >> std::min(i, kMostEqualAxes - 1) & 1) cut.axes.push_back(axes[i]);
        }
        cuts.push_back(cut);
        cut.keep_end = true;
        if (has_values) cuts.push_back(cut);
      }
    }
  }
  return cuts;
}

std::optional<OpCase> apply_cut(const OpCase& opcase, const Cut& cut) try {
  OpCase smaller = opcase;
  for (const auto& [name, axis] : cut.axes) smaller.inputs.at(name).shape[axis] = cut.size;
  infer_output(smaller);
  if (smaller.in_place && !smaller.can_run_in_place()) return std::nullopt;
  for (auto& [name, tensor] : smaller.inputs)
    cut_values(tensor, std::exchange(tensor.shape, opcase.input(name).shape), cut.keep_end);
  for (std::optional<Tensor>* result : {&smaller.actual, &smaller.expected}) {
    if (*result) cut_values(**result, smaller.output.shape, cut.keep_end);
  }
  // Some values have rules of their own, as offsets do.
  infer_output(smaller);
  return smaller;
} catch (const InputError&) {
  return std::nullopt;
}

}  // namespace opflake::spec
