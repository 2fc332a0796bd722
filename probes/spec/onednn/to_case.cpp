#include <algorithm>

#include "probes/spec/onednn/draft.hpp"

namespace opflake::spec::onednn {
namespace {

void draft_eltwise(Draft& draft) {
  std::string name = draft.algorithm("relu");
  for (std::string_view ending : {"usedstforbwd", "dst", "v2"}) {
    if (name.ends_with(ending)) name.erase(name.rfind(ending));
  }
  const double alpha = draft.option("alpha", 0), beta = draft.option("beta", 0);
  draft.op = canonical_op(name == "relu" && alpha != 0 ? "leaky_relu"
                          : name == "boundedrelu"      ? "clip"
                                                       : name)
                 .value_or("");
  if (draft.op.empty() || find_op(draft.op)->row->family != Family::unary) draft.refuse_algorithm();
  if (std::ranges::count(name_list("leaky_relu", "elu", "swish", "hard_sigmoid"), draft.op)) draft.set("alpha", alpha);
  if (draft.op == "hard_sigmoid") draft.set("beta", beta);
  if (draft.op == "pow") draft.set("exponent", beta);
  if (draft.op == "gelu" && name != "geluerf") draft.opcase.attrs["approximate"] = "tanh";
  if (draft.op == "clip") {
    draft.set("min", name == "clip" ? alpha : 0);
    draft.set("max", name == "clip" ? beta : alpha);
  }
  const bool usual_alpha = draft.op == "pow"        ? alpha == 1
                           : draft.op == "softplus" ? alpha == 0 || alpha == 1
                                                    : draft.op != "hard_swish" || alpha == 0 ||
                                                          (std::abs(alpha - 1.0 / 6) < 1e-3 && beta == 0.5);
  if (!usual_alpha)
    draft.problem.notes.push_back(
        fmt::format("The alpha of {} is not honoured: {} has its usual form.", alpha, draft.op));
  draft.add("src", "src", draft.shape());
}

void draft_softmax(Draft& draft) {
  draft.op =
      draft.problem.primitive == "logsoftmax" || draft.algorithm("").starts_with("log") ? "log_softmax" : "softmax";
  draft.set("axis", draft.option("axis", 1));
  draft.add("src", "src", draft.shape());
}

void draft_norm(Draft& draft) {
  const bool layer = draft.problem.primitive == "layer_normalization";
  draft.op = layer ? "layer_norm" : "batch_norm";
  const Shape shape = draft.shape(), parameter{layer ? shape.back() : shape[shape.size() > 1]};
  draft.add("src", "src", shape);
  const double epsilon = draft.option("eps", 1e-5);
  draft.set("epsilon", layer ? epsilon : Descriptor(draft.problem.descriptor).find("eps").value_or(epsilon));
  for (char flag : draft.problem.options["flags"]) {
    if (flag == 'C' || flag == 'S') draft.add("scale", "", parameter);
    if (flag == 'H' || flag == 'S') draft.add("bias", "", parameter);
    if (flag == 'G' && !layer) {
      draft.add("mean", "", parameter);
      draft.add("var", "", parameter);
    } else if (flag != 'C' && flag != 'H' && flag != 'S') {
      draft.problem.notes.push_back(fmt::format("The flag {} is not honoured.", flag));
    }
  }
}

void draft_lrn(Draft& draft) {
  draft.op = "lrn";
  if (!draft.algorithm("across").starts_with("across")) draft.refuse_algorithm();
  const Descriptor sizes(draft.problem.descriptor);
  draft.set("size", sizes.size("ls", 5));
  draft.set("alpha", sizes.find("alpha").value_or(draft.option("alpha", 1e-4)));
  draft.set("beta", sizes.find("beta").value_or(0.75));
  draft.set("bias", sizes.find("k").value_or(1));
  draft.add("src", "src", draft.shape());
}

void draft_binary(Draft& draft) {
  draft.op = draft.problem.primitive == "prelu" ? "prelu" : draft.algorithm("add");
  if (!std::ranges::count(name_list("add", "sub", "mul", "div", "max", "min", "prelu"), draft.op))
    draft.refuse_algorithm();
  draft.add("src", "src", draft.shape());
  draft.add("other", draft.op == "prelu" ? "wei" : "src1", draft.second_shape());
}

void draft_reduction(Draft& draft) {
  const std::string name = draft.algorithm("sum");
  const double power = draft.option("p", 1);
  const bool norm = name == "normlpsum" || name == "normlpmax", powers = name.starts_with("normlppowerp");
  if ((norm || powers) && power != 1 && power != 2) draft.refuse_algorithm();
  draft.op = "reduce_" + ((norm || powers) && power == 1 ? "l1"
                          : norm                         ? "l2"
                          : powers                       ? "sum_square"
                          : name == "mul"                ? "prod"
                                                         : name);
  const Shape shape = draft.shape(), kept = with_rank(draft.second_shape(), shape.size());
  draft.set("noop_with_empty_axes", 1);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (kept[axis] != shape[axis]) draft.append("axes", axis);
  }
  draft.add("src", "src", shape);
}

void draft_reorder(Draft& draft) {
  draft.op = "reorder";
  draft.add("src", "src", draft.shape());
}

// The output, or for a backward problem the gradient that comes in and the one that is wanted.
void finish_draft(Draft& draft) {
  OpCase& opcase = draft.opcase;
  const Direction direction = draft.problem.direction;
  opcase.op = draft.op;
  const Shape output = parse_case(case_text(opcase)).output.shape;
  if (direction == Direction::forward) {
    opcase.output = {
        .dtype = read_dtype(draft.format("dst").dtype), .shape = output, .layout = draft.layout("dst", output.size())};
  } else {
    if (!canonical_op(draft.op + "_backward"))
      throw InputError(fmt::format("there is no backward op for {}", draft.problem.primitive));
    draft.add("diff_dst", "dst", output);
    opcase.op = draft.op += "_backward";
    opcase.attrs["wrt"] = direction == Direction::backward_weights ? "weights" : "src";
    opcase.output.dtype = opcase.input(opcase.text("wrt")).dtype;
    if (direction == Direction::backward_data && opcase.has("weights")) opcase.inputs.erase("bias");
  }
}

}  // namespace

std::string to_case(Problem& problem, std::string& op) {
  static const std::map<std::string_view, void (*)(Draft&)> kPrimitives{{"convolution", draft_convolution},
                                                                        {"deconvolution", draft_convolution},
                                                                        {"pooling", draft_pooling},
                                                                        {"matmul", draft_matmul},
                                                                        {"inner_product", draft_inner_product},
                                                                        {"eltwise", draft_eltwise},
                                                                        {"softmax", draft_softmax},
                                                                        {"logsoftmax", draft_softmax},
                                                                        {"layer_normalization", draft_norm},
                                                                        {"batch_normalization", draft_norm},
                                                                        {"lrn", draft_lrn},
                                                                        {"binary", draft_binary},
                                                                        {"prelu", draft_binary},
                                                                        {"reduction", draft_reduction},
                                                                        {"reorder", draft_reorder}};
  const auto primitive = kPrimitives.find(problem.primitive);
  if (primitive == kPrimitives.end()) throw InputError("there is no op for this primitive");
  for (const std::string& attribute : problem.attributes) {
    if (attribute.find("scratchpad") == std::string::npos)
      problem.notes.push_back(fmt::format("The attribute {} is not honoured.", attribute));
  }
  Draft draft{problem, op};
  primitive->second(draft);
  finish_draft(draft);
  OpCase opcase = parse_case(case_text(draft.opcase));
  opcase.name = fmt::format("{} {} {}", op, name_of(opcase.src().dtype), problem.descriptor);
  opcase.seed = 1;
  opcase.in_place = problem.in_place && opcase.can_run_in_place();
  opcase.notes = problem.notes;
  return case_text(opcase);
}

}  // namespace opflake::spec::onednn
