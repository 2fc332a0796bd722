#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "probes/spec/geometry.hpp"
#include "probes/spec/onednn/draft.hpp"
#include "probes/spec/surrogate.hpp"
#include "probes/spec/tensor.hpp"

namespace opflake::spec::onednn {
namespace {

void draft_matmul(Draft& draft) {
  draft.opcase.op = "matmul";
  if (draft.problem.descriptor.find(':') != std::string::npos) {
    draft.add_src();
    draft.add("weights", "wei", draft.second_shape());
  } else {
    // Early versions write "b2m3n4k5".
    const ProblemDescriptor sizes(draft.problem.descriptor, false);
    const std::int64_t batch = sizes.size("b", sizes.size("mb", 0));
    const auto matrices = [&](const char* rows, const char* columns) {
      return batch ? Shape{batch, sizes.size(rows), sizes.size(columns)} : Shape{sizes.size(rows), sizes.size(columns)};
    };
    draft.add("src", "src", matrices("m", "k"));
    draft.add("weights", "wei", matrices("k", "n"));
  }
  draft.set("transA", 0);
  draft.set("transB", 0);
  const std::string mask = draft.problem.options.try_emplace("bia_mask", "2").first->second;
  draft.add_bias(draft.masked(product_of(draft.opcase).result, mask));
}

void draft_inner_product(Draft& draft) {
  draft.opcase.op = "matmul";
  const Shape src = draft.shape();
  const std::int64_t outputs = ProblemDescriptor(draft.problem.descriptor).size("oc");
  draft.add_plain("src", "src", {src[0], product(src, 1)});
  draft.add_plain("weights", "wei", {outputs, product(src, 1)});
  draft.add_bias({outputs});
  draft.set("transB", 1);
  draft.note("The inner product is replayed as a matmul, in plain layouts.");
}

void draft_eltwise(Draft& draft) {
  PostOp function = draft.function(draft.algorithm("relu"), draft.option("alpha", 0), draft.option("beta", 0));
  draft.opcase.op = std::move(function.op);
  draft.opcase.attrs = std::move(function.attrs);
  draft.add_src();
}

void draft_softmax(Draft& draft) {
  const bool logarithm = draft.problem.primitive == "logsoftmax" || draft.algorithm("").starts_with("log");
  draft.opcase.op = logarithm ? "log_softmax" : "softmax";
  draft.set("axis", draft.option("axis", 1));
  draft.add_src();
}

void draft_norm(Draft& draft) {
  const bool layer = draft.problem.primitive == "layer_normalization";
  const bool grouped = draft.problem.primitive == "group_normalization";
  draft.opcase.op = layer ? "layer_norm" : grouped ? "group_norm" : "batch_norm";
  if (grouped) draft.set("num_groups", ProblemDescriptor(draft.problem.descriptor).size("g", 1));
  std::string& flags = draft.problem.options["flags"];
  // An RMS norm has no bias.
  if (layer && flags.find('H') == std::string::npos && std::erase(flags, 'M')) draft.opcase.op = "rms_norm";
  draft.add_src();
  const double epsilon = draft.option("eps", 1e-5);
  draft.set("epsilon", layer ? epsilon : ProblemDescriptor(draft.problem.descriptor).find("eps").value_or(epsilon));

  const Shape shape = draft.shape();
  const auto add_parameter = [&](const char* name) {
    const std::int64_t size = layer ? shape.back() : shape[shape.size() > 1];
    draft.opcase.inputs[name] = made_up_input(draft.opcase.op, name, Dtype::f32, {size});
  };
  for (char flag : flags) {
    if (flag == 'C' || flag == 'H' || flag == 'S') {
      if (flag != 'H') add_parameter("scale");
      if (flag != 'C') add_parameter("bias");
    } else if (flag == 'G' && !layer && !grouped) {
      add_parameter("mean");
      add_parameter("var");
    } else if (flag == 'R' && draft.problem.direction == Direction::forward) {
      draft.problem.post_ops.insert(draft.problem.post_ops.begin(), "relu");
    } else {
      draft.note(fmt::format("The flag {} is not honoured.", flag));
    }
  }
}

void draft_lrn(Draft& draft) {
  draft.opcase.op = "lrn";
  if (!draft.algorithm("across").starts_with("across")) draft.refuse_algorithm();
  const ProblemDescriptor sizes(draft.problem.descriptor);
  draft.set("size", sizes.size("ls", 5));
  draft.set("alpha", sizes.find("alpha").value_or(draft.option("alpha", 1e-4)));
  draft.set("beta", sizes.find("beta").value_or(0.75));
  draft.set("bias", sizes.find("k").value_or(1));
  draft.add_src();
}

void draft_binary(Draft& draft) {
  draft.opcase.op = draft.algorithm("add");
  if (!std::ranges::count(kBinaryAlgorithms, draft.opcase.op)) draft.refuse_algorithm();
  draft.add_src();
  draft.add("other", "src1", draft.second_shape());
}

void draft_prelu(Draft& draft) {
  draft.opcase.op = "prelu";
  draft.add_src();
  draft.add_plain("other", "wei", draft.second_shape());
}

std::string reduction_of(const Draft& draft) {
  const std::string name = draft.algorithm("sum");
  if (!name.starts_with("normlp")) return name == "mul" ? "prod" : name;
  const double power = draft.option("p", 1);
  if (power == 1) return "l1";
  if (power != 2) draft.refuse_algorithm();
  return name.starts_with("normlppowerp") ? "sum_square" : "l2";
}

void draft_reduction(Draft& draft) {
  draft.opcase.op = "reduce_" + reduction_of(draft);
  const Shape shape = draft.shape(), kept = with_rank(draft.second_shape(), shape.size());
  draft.set("noop_with_empty_axes", 1);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (kept[axis] != shape[axis]) draft.append("axes", axis);
  }
  draft.add_src();
}

void draft_resampling(Draft& draft) {
  const std::string mode = draft.algorithm("nearest");
  if (mode != "nearest" && mode != "linear") draft.refuse_algorithm();
  draft.opcase.op = "resize";
  draft.opcase.attrs = {{"mode", mode}, {"nearest_mode", "round_prefer_ceil"}};
  const ProblemDescriptor sizes(draft.problem.descriptor);
  for (char axis : sizes.axes()) draft.append("sizes", sizes.size({'o', axis}));
  draft.add_src();
}

void draft_reorder(Draft& draft) {
  draft.opcase.op = "reorder";
  draft.add_src();
}

}  // namespace

void draft_primitive(Draft& draft) {
  static const std::map<std::string_view, void (*)(Draft&)> kPrimitives{
      {"batch_normalization", draft_norm},
      {"binary", draft_binary},
      {"convolution", draft_convolution},
      {"deconvolution", draft_convolution},
      {"eltwise", draft_eltwise},
      {"group_normalization", draft_norm},
      {"inner_product", draft_inner_product},
      {"layer_normalization", draft_norm},
      {"logsoftmax", draft_softmax},
      {"lrn", draft_lrn},
      {"matmul", draft_matmul},
      {"pooling", draft_pooling},
      {"prelu", draft_prelu},
      {"reduction", draft_reduction},
      {"reorder", draft_reorder},
      {"resampling", draft_resampling},
      {"softmax", draft_softmax},
  };
  const auto primitive = kPrimitives.find(draft.problem.primitive);
  if (primitive == kPrimitives.end()) throw InputError("there is no op for this primitive");
  primitive->second(draft);
}

}  // namespace opflake::spec::onednn
