#include "probes/spec/tensor.hpp"

#include <fmt/ranges.h>

#include "probes/spec/numbers.hpp"
#include "probes/spec/onednn/problem.hpp"
#include "probes/spec/words.hpp"

namespace opflake::spec {
namespace {

// In the order of Dtype. Indices often come as int64; their values are checked against s32.
constexpr auto kDtypeSpellings =
    name_list("f64 float64 fp64 double", "f32 float32 fp32 float", "bf16 bfloat16", "f16 float16 fp16 half",
              "s32 i32 int32 int s64 i64 int64 long", "s8 i8 int8", "u8 uint8 bool");

void flatten(const json::value& json, std::vector<double>& numbers) {
  if (!json.is_array()) return numbers.push_back(json.is_bool() ? json.get_bool() : read_number(json));
  for (const json::value& item : json.get_array()) flatten(item, numbers);
}

Shape nesting_of(const json::value* json) {
  Shape shape;
  for (; json->is_array() && !json->get_array().empty(); json = json->get_array().data()) {
    shape.push_back(std::ssize(json->get_array()));
  }
  return shape;
}

void check_shape(const Shape& shape) {
  if (shape.size() > kMostAxes) throw LimitError(fmt::format("a tensor has at most {} axes", kMostAxes));
  if (std::ranges::any_of(shape, [](std::int64_t size) { return size < 1; })) {
    throw InputError(fmt::format("every size in the shape {} must be at least 1", shape));
  }
  if (product(shape) > kMostElements) {
    throw LimitError(fmt::format("the shape {} is past the memory limit of {} elements", shape, kMostElements));
  }
}

void check_fits(Dtype dtype, double number) {
  if (is_integer(dtype) ? round_to(dtype, number) != number : !std::isfinite(round_to(dtype, number))) {
    throw InputError(fmt::format("{} is not a value of {}", number, name_of(dtype)));
  }
}

void check_distribution(const Tensor& tensor) {
  const bool uniform = tensor.fill == Fill::uniform;
  const std::vector<double>& pair = tensor.numbers;
  if (pair.size() != 2 || !(pair[1] >= (uniform ? pair[0] : 0))) {
    throw InputError(uniform ? "`uniform` is [low, high], with low <= high" : "`normal` is [mean, deviation >= 0]");
  }
  for (double number : pair) check_fits(uniform || !is_integer(tensor.dtype) ? tensor.dtype : Dtype::f32, number);
}

}  // namespace

bool Tensor::random() const { return fill != Fill::data && numbers[1] != (fill == Fill::uniform ? numbers[0] : 0); }

double read_number(const json::value& json) {
  return json.is_string() ? number_in(json.get_string()) : json::decode_number(json);
}

std::int64_t as_whole(double number) {
  if (number != std::trunc(number) || std::abs(number) > 0x1p53) {
    throw InputError(fmt::format("expected a whole number, got {}", number));
  }
  return static_cast<std::int64_t>(number);
}

const json::object& object_with(const json::value& json, std::string_view allowed) {
  if (!json.is_object()) json::refuse(json, "an object");
  const std::vector<std::string_view> keys = words_of(allowed);
  for (const auto& member : json.get_object()) {
    const std::string_view key = member.key();
    if (std::ranges::count(keys, key)) continue;
    throw InputError(fmt::format("unknown key \"{:.60}\"; the keys are {}", key, fmt::join(keys, ", ")));
  }
  return json.get_object();
}

Dtype read_dtype(std::string_view name) {
  const std::string plain = folded(name.substr(name.rfind('.') + 1));
  for (Dtype dtype : all_of<Dtype>()) {
    if (std::ranges::count(words_of(kDtypeSpellings[static_cast<std::size_t>(dtype)]), plain)) return dtype;
  }
  throw InputError(fmt::format("unknown dtype \"{:.40}\"; the types are {}", name, listed_names<Dtype>()));
}

Shape read_shape(const json::value& json) {
  if (!json.is_array()) json::refuse(json, "a shape, such as [2, 3]");
  Shape shape;
  for (const json::value& size : json.get_array()) shape.push_back(as_whole(read_number(size)));
  check_shape(shape);
  return shape;
}

std::string read_layout(const json::object& tensor, std::size_t rank) {
  if (!tensor.contains("layout")) return {};
  std::string tag = json::decode<std::string>(tensor.at("layout"));
  if (const std::string word = folded(tag); word.starts_with("channelslast") || word.starts_with('n')) {
    const std::string plain = onednn::plain_letters(word[0] == 'c' ? "axb" : tag, rank);
    if (!plain.empty()) return plain;
  }
  const std::string order = folded(tag.substr(0, tag.find_first_of("0123456789")));
  // The weights of a grouped convolution have one more axis in oneDNN.
  const std::size_t axes = order.size() == rank + 1 ? rank + 1 : rank;
  if (tag != "any" && !std::ranges::is_permutation(order, std::string_view("abcdefghi").substr(0, axes))) {
    throw InputError(fmt::format("the layout \"{:.40}\" is not a oneDNN format tag of {} axes", tag, rank));
  }
  return tag;
}

Tensor read_tensor(const json::value& json, Dtype dtype) {
  const json::object& keys = object_with(json, "dtype shape uniform normal data npy layout");
  if (keys.count("uniform") + keys.count("normal") + keys.count("data") + keys.count("npy") != 1) {
    throw InputError("a tensor has exactly one of `uniform`, `normal`, `data` and `npy`");
  }
  const json::value* named_type = keys.if_contains("dtype");
  if (named_type) dtype = read_dtype(json::decode<std::string>(*named_type));
  Tensor tensor{.dtype = dtype};
  bool fits_type = false;
  if (const json::value* npy = keys.if_contains("npy")) {
    tensor = read_npy(json::decode<std::string>(*npy), dtype == Dtype::bf16);
    // Indices may have been stored in 64 bits.
    fits_type = tensor.dtype != Dtype::s32 && (!named_type || tensor.dtype == dtype);
    if (named_type) tensor.dtype = dtype;
  } else if (const json::value* data = keys.if_contains("data")) {
    flatten(*data, tensor.numbers);
    tensor.shape = nesting_of(data);
  } else {
    tensor.fill = keys.contains("uniform") ? Fill::uniform : Fill::normal;
    flatten(keys.at(tensor.fill == Fill::uniform ? "uniform" : "normal"), tensor.numbers);
    check_distribution(tensor);
    if (!keys.contains("shape")) throw InputError("`shape` is missing");
  }
  if (const json::value* given = keys.if_contains("shape")) {
    const Shape shape = read_shape(*given);
    if (tensor.shape.size() > 1 && tensor.shape != shape) {
      throw InputError(fmt::format("the shape {} disagrees with the values' own, {}", shape, tensor.shape));
    }
    tensor.shape = shape;
  }
  check_shape(tensor.shape);
  tensor.layout = read_layout(keys, tensor.shape.size());
  if (tensor.fill != Fill::data) return tensor;
  if (std::ssize(tensor.numbers) != product(tensor.shape)) {
    throw InputError(fmt::format("the shape {} has {} elements, but there are {} values", tensor.shape,
                                 product(tensor.shape), tensor.numbers.size()));
  }
  if (fits_type) return tensor;
  for (double& number : tensor.numbers) {
    if (is_integer(tensor.dtype)) check_fits(tensor.dtype, number);
    number = round_to(tensor.dtype, number);
  }
  return tensor;
}

json::object tensor_json(const Tensor& tensor) {
  json::object keys;
  keys["dtype"] = json::encode(tensor.dtype);
  keys["shape"] = json::encode(tensor.shape);
  if (!tensor.layout.empty()) keys["layout"] = tensor.layout;
  if (tensor.numbers.empty()) return keys;
  if (tensor.numbers.size() > kLongestList) {
    keys["npy"] = npy_text(tensor);
    return keys;
  }
  keys[name_list("uniform", "normal", "data")[static_cast<std::size_t>(tensor.fill)]] = json::encode(tensor.numbers);
  return keys;
}

}  // namespace opflake::spec
