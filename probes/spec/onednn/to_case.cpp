#include <fmt/format.h>

#include <algorithm>

#include "probes/spec/geometry.hpp"
#include "probes/spec/onednn/problem.hpp"
#include "probes/spec/surrogate.hpp"
#include "probes/spec/tensor.hpp"
#include "probes/spec/words.hpp"

namespace opflake::spec::onednn {
namespace {

// The forward case of a problem, as it is put together.
struct Draft {
  Problem& problem;
  std::string& op;
  OpCase opcase = {};

  const Format& format(const std::string& role) const {
    return problem.formats.contains(role)
               ? problem.formats.at(role)
               : problem.formats[role == "src" && problem.formats.contains("dst") ? "dst" : "src"];
  }
  double option(const std::string& key, double usual) const {
    return problem.options.contains(key) ? number_in(problem.options.at(key)) : usual;
  }
  /// Folded, and without the primitive's name.
  std::string algorithm(std::string_view usual) const {
    std::string name = folded(problem.options.contains("alg") ? problem.options.at("alg") : usual);
    if (name != problem.primitive && name.starts_with(problem.primitive)) name.erase(0, problem.primitive.size());
    return name;
  }
  std::string layout(const std::string& role, std::size_t rank) {
    const std::string& tag = problem.formats.contains(role) ? problem.formats.at(role).tag : "";
    std::string plain = plain_letters(tag, rank);
    if (plain.empty() && !tag.empty() && tag != "any")
      problem.notes.push_back(fmt::format("The layout {} of {} is not honoured.", tag, role));
    return plain;
  }
  Tensor& add(const std::string& input, const std::string& role, const Shape& shape) {
    Tensor& tensor = opcase.inputs[input] =
        made_up_input(op, input, role.empty() ? Dtype::f32 : read_dtype(format(role).dtype), shape);
    if (role != "wei" && role != "bia") tensor.layout = layout(role, shape.size());
    return tensor;
  }
  void set(const char* attr, double number) { opcase.attrs[attr] = std::vector{number}; }
  void append(const char* attr, double number) { std::get<0>(opcase.attrs[attr]).push_back(number); }
  Shape shape() const {
    const std::string& text = problem.descriptor;
    return text.starts_with("mb") || text.starts_with("ic") ? Descriptor(text).source_shape()
                                                            : read_dimensions(cut(text, ':').first);
  }
  Shape second_shape() const { return read_dimensions(cut(cut(problem.descriptor, ':').second, ':').first); }
  [[noreturn]] void refuse_algorithm() const {
    throw InputError(fmt::format("{} has no op for the algorithm \"{:.40}\"", problem.primitive, algorithm("")));
  }
};

// oneDNN gives the output's size and the leading padding; the trailing padding follows from them.
Shape set_window(Draft& draft, const Descriptor& sizes) {
  Shape kernel, ends;
  const bool transposed = draft.op == "conv_transpose";
  for (char axis : sizes.axes()) {
    const std::int64_t input = sizes.size({'i', axis}), stride = sizes.size({'s', axis}, 1),
                       dilation = sizes.size({'d', axis}, 0) + 1;
    const std::int64_t reach = (kernel.emplace_back(sizes.size({'k', axis})) - 1) * dilation + 1;
    std::int64_t total = 2 * sizes.size({'p', axis}, 0);
    if (sizes.find({'o', axis})) {
      const std::int64_t output = sizes.size({'o', axis});
      total = transposed ? (input - 1) * stride + reach - output : (output - 1) * stride + reach - input;
    }
    const std::int64_t begin = sizes.find({'p', axis}) ? sizes.size({'p', axis}) : std::max<std::int64_t>(0, total / 2);
    draft.append("strides", stride);
    draft.append("dilations", dilation);
    draft.append("kernel_shape", kernel.back());
    draft.append("pads", begin);
    ends.push_back(std::max<std::int64_t>(0, total - begin));
    if (transposed) draft.append("output_padding", std::max<std::int64_t>(0, begin - total));
    if (!transposed && begin - total >= stride)
      draft.problem.notes.emplace_back("The output is not cropped as the problem's is.");
  }
  for (std::int64_t end : ends) draft.append("pads", end);
  return kernel;
}

void draft_convolution(Draft& draft) {
  const bool transposed = draft.problem.primitive == "deconvolution";
  draft.op = transposed ? "conv_transpose" : "conv";
  const Descriptor sizes(draft.problem.descriptor);
  const std::int64_t groups = std::max<std::int64_t>(1, sizes.size("g", 1)), inputs = sizes.size("ic"),
                     outputs = sizes.size("oc");
  Shape weights = set_window(draft, sizes);
  weights.insert(weights.begin(), {transposed ? inputs : outputs, (transposed ? outputs : inputs) / groups});
  draft.set("group", groups);
  draft.add("src", "src", sizes.source_shape());
  const std::string layout = draft.layout("wei", weights.size() + (groups > 1));
  draft.add("weights", "wei", weights).layout = layout;
  if (draft.problem.formats.contains("bia")) draft.add("bias", "bia", {outputs});
  if (draft.algorithm("direct").starts_with("wino"))
    draft.problem.notes.emplace_back("Winograd's algorithm is not honoured: the convolution is direct.");
}

void draft_pooling(Draft& draft) {
  const std::string algorithm = draft.algorithm("max");
  draft.op = algorithm == "max" ? "max_pool" : "average_pool";
  if (algorithm == "avgp" || algorithm == "avgincludepadding") draft.set("count_include_pad", 1);
  set_window(draft, Descriptor(draft.problem.descriptor));
  draft.add("src", "src", draft.shape());
}

void draft_matmul(Draft& draft) {
  draft.op = "matmul";
  Shape src, weights;
  if (draft.problem.descriptor.find(':') != std::string::npos) {
    src = draft.shape();
    weights = draft.second_shape();
  } else {
    const Descriptor sizes(draft.problem.descriptor, false);
    const std::int64_t batch = sizes.size("b", sizes.size("mb", 0));
    src = {batch, sizes.size("m"), sizes.size("k")};
    weights = {batch, sizes.size("k"), sizes.size("n")};
    std::erase(src, 0);
    std::erase(weights, 0);
  }
  draft.add("src", "src", src);
  const std::string layout = draft.layout("wei", weights.size());
  draft.add("weights", "wei", weights).layout = layout;
  if (!draft.problem.formats.contains("bia")) return;
  draft.opcase.attrs = {{"transA", std::vector{0.0}}, {"transB", std::vector{0.0}}};
  Shape bias = product_of(draft.opcase).result;
  const std::int64_t mask = whole_number(draft.option("bia_mask", 2));
  for (std::size_t axis = 0; axis < bias.size(); ++axis) bias[axis] = mask >> axis & 1 ? bias[axis] : 1;
  draft.add("bias", "bia", bias);
}

void draft_inner_product(Draft& draft) {
  draft.op = "matmul";
  const Shape src = draft.shape();
  const std::int64_t outputs = Descriptor(draft.problem.descriptor).size("oc");
  draft.problem.formats["src"].tag.clear();
  draft.add("src", "src", {src[0], product(src, 1)});
  draft.add("weights", "wei", {outputs, product(src, 1)});
  draft.set("transB", 1);
  if (draft.problem.formats.contains("bia")) draft.add("bias", "bia", {outputs});
  draft.problem.notes.emplace_back("The inner product is replayed as a matmul, in plain layouts.");
}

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
