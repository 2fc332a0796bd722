#include <fmt/format.h>

#include "probes/spec/onednn/draft.hpp"
#include "storage/model/errors.hpp"

namespace opflake::spec::onednn {
namespace {

// Adds the gradient that comes in, and names the one that is wanted.
void turn_backward(Draft& draft, const Shape& forward_output) {
  OpCase& opcase = draft.opcase;
  if (!find_op(opcase.op + "_backward"))
    throw InputError(fmt::format("there is no backward op for {}", draft.problem.primitive));
  draft.add("diff_dst", "dst", forward_output);
  opcase.op += "_backward";
  const bool for_weights = draft.problem.direction == Direction::backward_weights;
  opcase.attrs["wrt"] = for_weights ? "weights" : "src";
  opcase.output.dtype = opcase.input(opcase.text("wrt")).dtype;
  if (!for_weights && opcase.has("weights")) opcase.inputs.erase("bias");
}

OpCase finished_case(Draft& draft) {
  draft_primitive(draft);
  const Shape output = checked_case(draft.opcase).output.shape;
  if (draft.problem.direction == Direction::forward) {
    draft.opcase.output = {.dtype = draft.dtype("dst"), .layout = draft.layout("dst", output.size())};
    draft_scales(draft, output);
    draft_post_ops(draft, output);
  } else {
    turn_backward(draft, output);
  }
  OpCase opcase = checked_case(draft.opcase);
  opcase.name = fmt::format("{} {} {}", opcase.op, name_of(opcase.src().dtype), draft.problem.descriptor);
  opcase.seed = 1;
  opcase.in_place = draft.problem.in_place && opcase.can_run_in_place();
  return opcase;
}

}  // namespace

ConvertedLine to_case(const Problem& problem) {
  Draft draft{problem, {.notes = problem.notes}};
  try {
    const OpCase opcase = finished_case(draft);
    return {opcase.op, case_text(opcase), opcase.notes};
  } catch (const InputError& error) {
    draft.note(
        fmt::format("The {:.40} {:.80} cannot be replayed: {}.", problem.primitive, problem.descriptor, error.what()));
    return {.op = canonical_op(draft.opcase.op).value_or(""), .notes = draft.opcase.notes};
  }
}

}  // namespace opflake::spec::onednn
