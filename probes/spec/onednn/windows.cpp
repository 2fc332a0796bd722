#include <algorithm>

#include "probes/spec/onednn/draft.hpp"

namespace opflake::spec::onednn {
namespace {

// oneDNN gives the output's size and the leading padding; the trailing padding follows from them. Returns the kernel.
Shape set_window(Draft& draft, const ProblemDescriptor& sizes) {
  const bool transposed = draft.opcase.op == "conv_transpose";
  Shape kernel, ends;
  for (char axis : sizes.axes()) {
    const std::int64_t input = sizes.size({'i', axis});
    const std::int64_t taps = sizes.size({'k', axis});
    const std::int64_t stride = sizes.size({'s', axis}, 1);
    const std::int64_t dilation = sizes.size({'d', axis}, 0) + 1;
    const std::int64_t reach = (taps - 1) * dilation + 1;
    std::int64_t padding = 2 * sizes.size({'p', axis}, 0);
    if (sizes.find({'o', axis})) {
      const std::int64_t output = sizes.size({'o', axis});
      padding = transposed ? (input - 1) * stride + reach - output : (output - 1) * stride + reach - input;
    }
    const std::int64_t begin =
        sizes.find({'p', axis}) ? sizes.size({'p', axis}) : std::max<std::int64_t>(0, padding / 2);
    const std::int64_t end = padding - begin;
    draft.append("strides", stride);
    draft.append("dilations", dilation);
    draft.append("kernel_shape", taps);
    draft.append("pads", begin);
    kernel.push_back(taps);
    ends.push_back(std::max<std::int64_t>(0, end));
    if (transposed) {
      draft.append("output_padding", std::max<std::int64_t>(0, -end));
    } else if (-end >= stride) {
      draft.note("The output is not cropped as the problem's is.");
    }
  }
  for (std::int64_t end : ends) draft.append("pads", end);
  return kernel;
}

}  // namespace

void draft_convolution(Draft& draft) {
  const bool transposed = draft.problem.primitive == "deconvolution";
  draft.opcase.op = transposed ? "conv_transpose" : "conv";
  const ProblemDescriptor sizes(draft.problem.descriptor);
  const std::int64_t groups = std::max<std::int64_t>(1, sizes.size("g", 1));
  const std::int64_t inputs = sizes.size("ic"), outputs = sizes.size("oc");
  Shape weights = set_window(draft, sizes);
  weights.insert(weights.begin(), {transposed ? inputs : outputs, (transposed ? outputs : inputs) / groups});
  draft.set("group", groups);
  draft.add("src", "src", sizes.source_shape());
  // In oneDNN, groups are one more axis of the weights.
  draft.add_plain("weights", "wei", weights).layout = draft.layout("wei", weights.size() + (groups > 1));
  draft.add_bias({outputs});
  if (draft.algorithm("direct").starts_with("wino"))
    draft.note("Winograd's algorithm is not honoured: the convolution is direct.");
}

void draft_pooling(Draft& draft) {
  const std::string algorithm = draft.algorithm("max");
  if (algorithm != "max" && !algorithm.starts_with("avg")) draft.refuse_algorithm();
  draft.opcase.op = algorithm == "max" ? "max_pool" : "average_pool";
  if (algorithm == "avgp" || algorithm == "avgincludepadding") draft.set("count_include_pad", 1);
  set_window(draft, ProblemDescriptor(draft.problem.descriptor));
  draft.add_src();
}

}  // namespace opflake::spec::onednn
