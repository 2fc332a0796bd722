#include <fmt/ranges.h>

#include <cstring>

#include "probes/spec/numbers.hpp"
#include "probes/spec/tensor.hpp"
#include "probes/spec/words.hpp"
#include "storage/json/base64.hpp"

namespace opflake::spec {
namespace {

struct NpyType {
  std::string_view code;
  Dtype dtype;
  double (*read)(const char*);
};

template <class Stored>
double read_stored(const char* bytes) {
  std::array<char, sizeof(Stored)> copy{};
  std::memcpy(copy.data(), bytes, copy.size());
  return static_cast<double>(std::bit_cast<Stored>(copy));
}

constexpr auto kNpyTypes = std::to_array<NpyType>({
    {"f8", Dtype::f64, read_stored<double>},
    {"f4", Dtype::f32, read_stored<float>},
    {"f2", Dtype::f16, read_stored<F16>},
    {"i4", Dtype::s32, read_stored<std::int32_t>},
    {"i8", Dtype::s32, read_stored<std::int64_t>},
    {"i1", Dtype::s8, read_stored<std::int8_t>},
    {"u1", Dtype::u8, read_stored<std::uint8_t>},
    {"b1", Dtype::u8, read_stored<std::uint8_t>},
    {"V2", Dtype::bf16, read_stored<Bf16>},
});

// The header is a Python dictionary: this is the text between `open` and `close` after a key.
std::string_view header_field(std::string_view header, std::string_view key, char open, char close) {
  const std::size_t at = header.find(fmt::format("'{}':", key));
  if (at == std::string_view::npos) throw InputError(fmt::format("the .npy header has no `{}`", key));
  return cut(cut(header.substr(at + key.size() + 3), open).second, close).first;
}

// Where the element at a row-major position lies in a column-major file.
std::int64_t column_major(std::int64_t position, const Shape& shape) {
  std::int64_t offset = 0;
  for (auto size = shape.rbegin(); size != shape.rend(); position /= *size++)
    offset = offset * *size + position % *size;
  return offset;
}

}  // namespace

Tensor read_npy(std::string_view base64, bool as_bf16) {
  std::optional<std::string> decoded = from_base64(std::string(base64));
  if (!decoded) throw InputError("`npy` is not base64");
  std::string& file = *decoded;
  if (file.size() < 12 || !file.starts_with("\x93NUMPY")) throw InputError("`npy` does not hold a .npy file");
  const bool first_version = file[6] == 1;
  const std::size_t header_start = first_version ? 10 : 12;
  const std::size_t header_size =
      first_version ? read_stored<std::uint16_t>(&file[8]) : read_stored<std::uint32_t>(&file[8]);
  const std::string header = file.substr(header_start, header_size);

  const std::string_view descr = header_field(header, "descr", '\'', '\'');
  std::string_view code = descr.substr(std::min<std::size_t>(1, descr.size()));
  if (as_bf16 && (code == "u2" || code == "i2")) code = "V2";
  const auto* type = std::ranges::find(kNpyTypes, code, &NpyType::code);
  if (type == kNpyTypes.end()) throw InputError(fmt::format("the .npy type \"{:.20}\" is not supported", descr));

  json::array sizes;
  for (std::string_view size : split(header_field(header, "shape", '(', ')'), ',')) {
    if (!words_of(size).empty()) sizes.emplace_back(words_of(size)[0]);
  }
  Tensor tensor{.dtype = type->dtype, .shape = read_shape(sizes)};
  const std::int64_t count = product(tensor.shape), width = code[1] - '0';
  if (file.size() != header_start + header_size + count * width) {
    throw InputError(fmt::format("the .npy file's size disagrees with its shape {}", text_of(tensor.shape)));
  }
  const bool fortran = header_field(header, "fortran_order", ' ', ',').starts_with("True");
  tensor.numbers.resize(count);
  for (std::int64_t i = 0; i < count; ++i) {
    char* element = &file[header_start + header_size + width * (fortran ? column_major(i, tensor.shape) : i)];
    if (descr[0] == '>') std::reverse(element, element + width);
    tensor.numbers[i] = type->read(element);
  }
  return tensor;
}

std::string npy_text(const Tensor& tensor) {
  constexpr std::size_t kAlignment = 64, kBeforeHeader = 10;
  std::string header =
      fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({},), }}",
                  std::ranges::find(kNpyTypes, tensor.dtype, &NpyType::dtype)->code, fmt::join(tensor.shape, ", "));
  header.append(kAlignment - (kBeforeHeader + header.size()) % kAlignment, ' ').back() = '\n';
  std::string file = std::string("\x93NUMPY\1") + '\0' + static_cast<char>(header.size()) +
                     static_cast<char>(header.size() >> 8) + header;
  const std::size_t start = file.size();
  file.resize(start + tensor.numbers.size() * size_of(tensor.dtype));
  with_stored_type(tensor.dtype, [&]<class Stored>(Stored*) {
    char* next = &file[start];
    for (const double number : tensor.numbers) {
      const Stored element = narrow<Stored>(number);
      std::memcpy(std::exchange(next, next + sizeof element), &element, sizeof element);
    }
  });
  return to_base64(file);
}

}  // namespace opflake::spec
