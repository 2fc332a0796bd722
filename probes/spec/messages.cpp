#include "probes/spec/messages.hpp"

#include <utility>

#include "probes/spec/numbers.hpp"
#include "storage/json/replay.hpp"

namespace opflake::spec {

BOOST_DESCRIBE_STRUCT(Variation, (), (threads, repeats, in_place, dirty_output, spreads, inspect))
BOOST_DESCRIBE_STRUCT(Order, (),
                      (step, level, opcase, narrow_steps, slots, first_trial, trials, hashed_trial, backend, variation,
                       typical))
BOOST_DESCRIBE_STRUCT(Answer, (),
                      (error, onednn_version, scale, envelope, typical, cell, output, expected, wait_status))

Slot slot_of(const OpCase& opcase) {
  Slot slot;
  const auto place = [&](const Shape& shape, Dtype dtype) {
    constexpr std::size_t kLine = 64;
    return std::exchange(slot.bytes, slot.bytes + (product(shape) * size_of(dtype) + kLine - 1) / kLine * kLine);
  };
  for (const auto& [name, tensor] : opcase.inputs) slot.inputs[name] = place(tensor.shape, tensor.dtype);
  slot.reference = place(opcase.output.shape, Dtype::f64);
  slot.envelope = place(opcase.output.shape, Dtype::f64);
  return slot;
}

void accumulate(ReplayCell& cell, const ReplayCell& more) {
  if (cell.trials == 0) {
    cell = more;
    return;
  }
  if (!has_run(more)) {
    cell.status = more.status;
    cell.detail = more.detail;
    cell.kernel_died = more.kernel_died;
  } else if (cell.status != more.status) {
    cell.status = CellStatus::mixed;
  }
  if (more.error > cell.error) cell.bound = more.bound;
  if (more.over_envelope > cell.over_envelope) cell.worst_trial = more.worst_trial;
  cell.error = std::max(cell.error, more.error);
  cell.over_bound = std::max(cell.over_bound, more.over_bound);
  cell.over_envelope = std::max(cell.over_envelope, more.over_envelope);
  cell.trials += more.trials;
  cell.failures += more.failures;
  cell.bits_vary |= more.bits_vary;
  for (std::size_t i = 0; i < std::min(cell.spreads.size(), more.spreads.size()); ++i) {
    Spread& spread = cell.spreads[i];
    spread.trials += more.spreads[i].trials;
    spread.greatest = std::max(spread.greatest, more.spreads[i].greatest);
    spread.sum += more.spreads[i].sum;
    spread.sum_of_squares += more.spreads[i].sum_of_squares;
  }
}

std::string line_of(const Order& order) { return json::to_text(order) + '\n'; }
std::string line_of(const Answer& answer) { return json::to_text(answer) + '\n'; }
Order order_from(std::string_view line) { return json::from_text<Order>(line); }
Answer answer_from(std::string_view line) { return json::from_text<Answer>(line); }

}  // namespace opflake::spec
