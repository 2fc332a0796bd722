#include "probes/spec/arguments.hpp"

#include <fmt/ranges.h>

#include "probes/spec/fusion.hpp"
#include "probes/spec/geometry.hpp"
#include "probes/spec/tensor.hpp"
#include "probes/spec/words.hpp"

namespace opflake::spec {
namespace {

// Each row is a canonical name and then its other spellings, best first.
constexpr auto kInputSpellings = name_list(
    "src x input data a src0 lhs updates self q query x1 table",
    "weights weight w wei filter kernel b src1 other rhs y", "scale gamma weight weights y_scale x_scale",
    "bias b c beta shift bia offset", "mean input_mean running_mean", "var variance input_var running_var",
    "zero_point y_zero_point x_zero_point zp", "index indices", "key k", "value v", "attn_mask mask",
    "src_scale x_scale a_scale input_scale", "src_zero_point x_zero_point a_zero_point input_zero_point",
    "weights_scale w_scale b_scale weight_scale", "weights_zero_point w_zero_point b_zero_point weight_zero_point",
    "other_scale b_scale", "other_zero_point b_zero_point", "dst_scale y_scale c_scale output_scale",
    "dst_zero_point y_zero_point c_zero_point output_zero_point",
    "diff_dst dy grad grad_output grad_out out_grad dout");
constexpr auto kAttrSpellings =
    name_list("group groups", "strides stride", "pads padding pad", "dilations dilation",
              "kernel_shape kernel_size kernel", "epsilon eps", "axis dim", "axes axis dim dims", "keepdims keepdim",
              "alpha negative_slope", "bias k", "size local_size", "perm dims axes", "exponent power factor p y beta",
              "scale y_scale x_scale", "zero_point y_zero_point x_zero_point", "training_mode training",
              "num_groups groups group", "is_causal causal", "sizes size output_size", "scales scale_factor");

// Removes and returns the member that has the name, in any of its spellings.
std::optional<json::value> take_member(json::object& members, std::string_view name,
                                       std::span<const std::string_view> rows) {
  const auto row = std::ranges::find(rows, name, [](std::string_view words) { return cut(words, ' ').first; });
  for (std::string_view spelling : words_of(row == rows.end() ? name : *row)) {
    auto* member = std::ranges::find(members, folded(spelling), [](const auto& given) { return folded(given.key()); });
    if (member == members.end()) continue;
    json::value taken = std::move(member->value());
    members.erase(member);
    return taken;
  }
  return std::nullopt;
}

json::object members_at(const json::object& keys, std::string_view key) {
  const json::value* members = keys.if_contains(key);
  if (!members || members->is_null()) return {};
  if (!members->is_object()) json::refuse(*members, fmt::format("an object for `{}`", key));
  return members->get_object();
}

// A word such as "SAME_UPPER", and not a number in quotes.
bool is_word(const json::value& json) {
  return json.is_string() && json != "inf" && std::isalpha(static_cast<unsigned char>(*json.get_string().c_str()));
}

Attribute read_attribute(const json::value& json) {
  if (json.is_bool()) return std::vector{json.get_bool() ? 1.0 : 0.0};
  if (is_word(json)) return std::string(json.get_string());
  if (!json.is_array()) return std::vector{read_number(json)};
  std::vector<double> numbers;
  for (const json::value& item : json.get_array()) numbers.push_back(read_number(item));
  return numbers;
}

void read_attrs(json::object given, const std::string& declared, std::string_view implied, OpCase& opcase) {
  std::vector<std::string_view> names;
  for (std::string_view word : words_of(implied)) {
    opcase.attrs.emplace(cut(word, '=').first, read_attribute(json::encode(cut(word, '=').second)));
  }
  for (std::string_view word : words_of(declared)) {
    const auto [name, preset] = cut(word, '=');
    names.push_back(name);
    const std::optional<json::value> found = take_member(given, name, kAttrSpellings);
    if (found && !found->is_null()) {
      opcase.attrs[std::string(name)] = reading(name, [&] { return read_attribute(*found); });
    }
    if (preset.empty()) continue;
    const Attribute usual = read_attribute(json::encode(preset));
    opcase.attrs.emplace(name, usual);
    // Where the default is one number, this refuses anything else.
    if (!std::holds_alternative<std::string>(usual)) opcase.number(name);
  }
  if (given.empty()) return;
  throw InputError(fmt::format("unknown attribute \"{:.60}\"; {} has {}", std::string_view(given.begin()->key()),
                               opcase.op, names.empty() ? "none" : fmt::to_string(fmt::join(names, ", "))));
}

Tensor read_input(std::string_view name, const json::value& json) {
  const bool zero_point = name.ends_with("zero_point");
  const Dtype usual = zero_point || name == "index" || name == "offsets" ? Dtype::s32 : Dtype::f32;
  const bool bare_numbers = (zero_point || name.ends_with("_scale")) && !json.is_object();
  return bare_numbers ? read_tensor(json::object{{"data", json}}, usual) : read_tensor(json, usual);
}

void read_inputs(json::object given, const std::string& declared, OpCase& opcase) {
  const auto add = [&](std::string_view name, const json::value& tensor) {
    opcase.inputs.emplace(name, reading(name, [&] { return read_input(name, tensor); }));
  };
  std::vector<std::string_view> names, missing;
  for (std::string_view word : words_of(declared)) {
    names.push_back(cut(word, '?').first);
    if (const auto found = take_member(given, names.back(), kInputSpellings)) {
      add(names.back(), *found);
    } else if (!word.ends_with('?')) {
      missing.push_back(word);
    }
  }
  // With one name unknown and one input missing, there is no doubt.
  if (missing.size() == 1 && given.size() == 1 && !given.contains("bias"))
    return add(missing[0], given.begin()->value());
  if (!given.empty()) {
    throw InputError(fmt::format("unknown input \"{:.60}\"; {} has {}", std::string_view(given.begin()->key()),
                                 opcase.op, fmt::join(names, ", ")));
  }
  if (!missing.empty()) throw InputError(fmt::format("{} needs the input `{}`", opcase.op, missing[0]));
}

// ONNX gives some constants as inputs, which are attributes here.
void move_constants(json::object& inputs, json::object& attrs, const OpRow& row) {
  for (std::string_view word : words_of(row.attrs)) {
    const std::string_view name = cut(word, '=').first;
    const bool list = name == "axes" || name == "scales" || name == "sizes";
    if (!list && std::ranges::count(name_list("axis", "min", "max", "exponent"), name) == 0) continue;
    json::object rest = inputs;
    const std::optional<json::value> found = take_member(rest, name, kAttrSpellings);
    if (!found) continue;
    const Tensor tensor = reading(name, [&] { return read_tensor(*found, list ? Dtype::f64 : Dtype::f32); });
    if (tensor.fill != Fill::data || (!list && tensor.numbers.size() > 1)) continue;
    attrs[name] = json::encode(tensor.numbers);
    inputs = std::move(rest);
  }
}

// And a quantisation's constants may be attributes, which are inputs here.
void move_quantisation(OpCase& opcase) {
  for (const auto& [name, dtype] : {std::pair{"scale", Dtype::f32}, {"zero_point", Dtype::s32}}) {
    const auto given = opcase.attrs.extract(name);
    if (!given) continue;
    const json::value numbers = std::visit([](const auto& kind) { return json::encode(kind); }, given.mapped());
    const Tensor tensor = reading(name, [&] { return read_tensor(json::object{{"data", numbers}}, dtype); });
    if (!opcase.inputs.emplace(name, tensor).second) throw InputError(fmt::format("`{}` is given twice", name));
  }
}

// A softmax's backward op may be given the forward output, which then stands as `src`.
void move_forward_output(json::object& inputs, json::object& attrs, const OpCase& opcase) {
  const auto output = take_member(inputs, "dst", name_list("dst y output out"));
  if (!output) return;
  if (opcase.family != OpFamily::softmax || !inputs.emplace("src", *output).second)
    throw InputError(opcase.op + " takes the forward input `src`; only a softmax takes `dst`, in its place");
  attrs["from_output"] = 1;
}

}  // namespace

void read_arguments(const json::object& keys, OpCase& opcase) {
  if (!keys.contains("op")) throw InputError("the op case has no `op`");
  const auto spelling = reading("op", [&] { return json::decode<std::string>(keys.at("op")); });
  std::optional<NamedOp> op = find_op(spelling);
  if (!op)
    throw InputError(fmt::format("unknown op \"{:.60}\"; the ops are {}", spelling, fmt::join(op_names(), ", ")));
  json::object inputs = members_at(keys, "inputs"), attrs = members_at(keys, "attrs");
  move_constants(inputs, attrs, *op->row);
  if (op->name() == "pow" && inputs.size() == 2) op = find_op("tensor_pow");
  opcase.op = op->name();
  opcase.forward_op = op->row->name;
  opcase.family = op->row->family;

  if (const auto in_place = take_member(attrs, "in_place", {})) {
    opcase.in_place = read_attribute(*in_place) != Attribute(std::vector{0.0});
  }
  std::string declared_attrs(op->row->attrs), declared_inputs(op->row->inputs);
  if (op->backward) {
    declared_attrs += " wrt=src";
    declared_inputs += " diff_dst";
    if (opcase.family == OpFamily::softmax) declared_attrs += " from_output=0";
    move_forward_output(inputs, attrs, opcase);
  } else {
    for (const std::string& tensor : quantisable_tensors(opcase.family))
      declared_inputs += fmt::format(" {0}_scale? {0}_zero_point?", tensor);
  }
  read_attrs(std::move(attrs), declared_attrs, op->implied, opcase);
  read_inputs(std::move(inputs), declared_inputs, opcase);
  if (opcase.family == OpFamily::quantize) move_quantisation(opcase);
}

void read_post_op(const json::value& json, OpCase& opcase) {
  json::object keys = json.is_string() ? json::object{{"op", json}} : object_with(json, "op attrs inputs");
  json::object inputs = members_at(keys, "inputs");
  OpCase stage;
  if (keys.contains("op") && keys.at("op") == "sum") {
    stage.op = "sum";
    read_attrs(members_at(keys, "attrs"), "scale=1 zero_point=0", "", stage);
    read_inputs(std::move(inputs), "other", stage);
  } else {
    if (inputs.contains("src")) throw InputError("a post-op's `src` is the result so far; its second input is `other`");
    inputs["src"] = json::object{{"data", 0}};
    keys["inputs"] = std::move(inputs);
    read_arguments(keys, stage);
    if (stage.backward() || (stage.family != OpFamily::unary && stage.family != OpFamily::binary))
      throw InputError(stage.op + " is no post-op; those are the element-wise and binary ops, and sum");
    if (stage.inputs.size() > 1U + stage.has("other")) throw InputError("a post-op has no scales or zero points");
    infer_output(stage);
  }
  append_post_op(opcase, stage.op, stage.attrs,
                 stage.has("other") ? std::optional(std::move(stage.inputs.at("other"))) : std::nullopt);
}

}  // namespace opflake::spec
