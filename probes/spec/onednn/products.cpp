#include <algorithm>

#include "probes/spec/geometry.hpp"
#include "probes/spec/onednn/draft.hpp"

namespace opflake::spec::onednn {
namespace {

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

}  // namespace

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

}  // namespace opflake::spec::onednn
