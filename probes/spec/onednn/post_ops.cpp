#include <fmt/format.h>

#include <cmath>

#include "probes/spec/fusion.hpp"
#include "probes/spec/onednn/draft.hpp"
#include "probes/spec/surrogate.hpp"
#include "probes/spec/tensor.hpp"
#include "probes/spec/words.hpp"

namespace opflake::spec::onednn {
namespace {

// Whether oneDNN's constants give the form that the op has. Versions that have no such constant print 0.
bool has_usual_form(std::string_view op, double alpha, double beta) {
  if (op == "pow") return alpha == 1;
  if (op == "softplus") return alpha == 0 || alpha == 1;
  if (op == "hard_swish") return alpha == 0 || (std::abs(alpha - 1.0 / 6) < 1e-3 && beta == 0.5);
  return true;
}

std::string op_for_algorithm(std::string name, double alpha) {
  for (std::string_view ending : {"usedstforbwd", "dst", "v2"}) {
    if (name.ends_with(ending)) name.erase(name.rfind(ending));
  }
  if (name == "relu" && alpha != 0) return "leaky_relu";
  if (name == "linear") return "affine";
  if (name == "srelu") return "softplus";
  return name == "brelu" ? "boundedrelu" : name;
}

// "sum:SCALE:ZERO_POINT:TYPE", "binary_add:TYPE:MASK:TAG", "prelu:MASK" or "eltwise_elu:ALPHA:BETA:SCALE".
void draft_post_op(Draft& draft, std::string_view text, const Shape& output) {
  const std::vector<std::string_view> fields = split(text, ':');
  const auto field = [&](std::size_t at, std::string_view usual) { return at < fields.size() ? fields[at] : usual; };
  std::string name = folded(fields[0]);
  for (std::string_view kind : {"eltwise", "binary"}) {
    if (name.starts_with(kind)) name.erase(0, kind.size());
  }
  OpCase& opcase = draft.opcase;
  if (name == "sum") {
    const bool typed = field(3, "undef") != "undef";
    append_post_op(
        opcase, name,
        {{"scale", std::vector{number_in(field(1, "1"))}}, {"zero_point", std::vector{number_in(field(2, "0"))}}},
        made_up_input(name, "other", typed ? read_dtype(fields[3]) : draft.dtype("dst"), output));
  } else if (name == "prelu") {
    append_post_op(opcase, name, {}, made_up_input(name, "other", Dtype::f32, draft.masked(output, field(1, "0"))));
  } else if (std::ranges::count(kBinaryAlgorithms, name)) {
    Tensor other = made_up_input(name, "other", read_dtype(field(1, "f32")), draft.masked(output, field(2, "0")));
    other.layout = plain_letters(field(3, ""), output.size());
    append_post_op(opcase, name, {}, std::move(other));
  } else {
    const double factor = number_in(field(3, "1"));
    const PostOp function = draft.function(name, number_in(field(1, "0")), number_in(field(2, "0")));
    append_post_op(opcase, function.op, function.attrs, {});
    if (factor != 1) append_post_op(opcase, "affine", {{"alpha", std::vector{factor}}}, {});
  }
}

}  // namespace

PostOp Draft::function(const std::string& algorithm, double alpha, double beta) {
  const std::string name = op_for_algorithm(algorithm, alpha);
  if (name == "boundedrelu") return function("clip", 0, alpha);
  const std::optional<NamedOp> named = find_op(name);
  if (!named || named->backward || named->row->family != OpFamily::unary)
    throw InputError(fmt::format("there is no op for the algorithm \"{:.40}\"", algorithm));
  PostOp function{named->name()};
  const std::string& op = function.op;
  const auto give = [&](const char* attr, double number) { function.attrs[attr] = std::vector{number}; };
  if (op == "clip") {
    give("min", alpha);
    give("max", beta);
  }
  if (named->row->attrs.starts_with("alpha")) give("alpha", alpha);
  if (op == "hard_sigmoid" || op == "affine") give("beta", beta);
  if (op == "pow") give("exponent", beta);
  if (op == "gelu" && name != "geluerf") function.attrs["approximate"] = "tanh";
  if (!has_usual_form(op, alpha, beta))
    note(fmt::format("The alpha of {} is not honoured: {} has its usual form.", alpha, op));
  return function;
}

void draft_post_ops(Draft& draft, const Shape& output) {
  for (const std::string& text : draft.problem.post_ops) {
    try {
      draft_post_op(draft, text, output);
    } catch (const InputError& error) {
      draft.note(fmt::format("The post-op {:.60} is not honoured: {}.", text, error.what()));
    }
  }
}

}  // namespace opflake::spec::onednn
