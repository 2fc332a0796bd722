#include <algorithm>

#include "server/ingest/assertions/formats.hpp"
#include "server/ingest/assertions/vocabulary.hpp"

namespace opflake::ingest {
namespace {

constexpr std::size_t kDeepestTensor = 16;

class TensorReader {
 public:
  /// Returns whether the tensor may go on in the next line.
  bool read(std::string_view& text) {
    while (!(text = trim_front(text)).empty()) {
      if (!read_token(text)) return false;
      spaced_ = text.starts_with(' ') || text.empty();
    }
    return true;
  }

  bool read_value(std::string_view& text) {
    const std::string_view start = text;
    const auto value = take_number(text);
    if (!value) return skip_imaginary_part(text);
    const std::string_view printed = start.substr(0, start.size() - text.size());
    if (open_.empty() && starts_with_any(text, {"+", "-"})) elided_ = true;  // a complex scalar
    if (printed.ends_with('.') && text.starts_with("..")) text = start.substr(printed.size() - 1);
    if (!open_.empty()) ++open_.back();
    tensor_.values.push_back(*value);
    if (!std::isfinite(*value)) return true;
    const std::string_view mantissa = printed.substr(0, printed.find_first_of("eE"));
    const std::string_view digits = mantissa.substr(std::min(mantissa.find_first_of("123456789"), mantissa.size()));
    digits_ = std::max<int>(digits_, std::ranges::count_if(digits, is_digit));
    greatest_ = std::max(greatest_, std::abs(*value));
    whole_ = whole_ && printed.find_first_of(".eE") == std::string_view::npos;
    return true;
  }

  PrintedTensor finish(bool scalar) {
    tensor_.complete = (closed_ || scalar) && !elided_;
    if (!tensor_.complete) tensor_.shape.clear();
    // Trailing zeros are not printed, so the longest number tells the precision of all.
    if (!whole_ && greatest_ > 0) tensor_.resolution = std::pow(10, std::floor(std::log10(greatest_)) + 1 - digits_);
    return std::move(tensor_);
  }

  bool whole() const { return whole_; }

 private:
  bool read_token(std::string_view& text) {
    if (skip(text, "[") || skip(text, "{")) return open();
    if (open_.empty()) return false;
    if (skip(text, "]") || skip(text, "}")) return close();
    if (skip(text, "...")) {
      elided_ = true;
      // NumPy cuts a long array after three lines, with the dots hard against the last value or comma.
      return !text.empty() || spaced_;
    }
    return skip(text, ",") || skip(text, ";") || read_value(text);
  }

  bool open() {
    if (open_.size() == kDeepestTensor) return false;
    if (!open_.empty()) ++open_.back();
    open_.push_back(0);
    return true;
  }

  bool close() {
    if (tensor_.shape.size() < open_.size()) tensor_.shape.resize(open_.size());
    tensor_.shape[open_.size() - 1] = open_.back();
    open_.pop_back();
    closed_ = open_.empty();
    return !closed_;
  }

  // The real parts of a complex tensor show its scale, but not all of its error.
  bool skip_imaginary_part(std::string_view& text) {
    const std::size_t end = text.substr(0, 40).find('j');
    std::string_view number = text.substr(0, end);
    if (end == std::string_view::npos || !take_number(number) || !number.empty()) return false;
    text.remove_prefix(end + 1);
    return elided_ = true;
  }

  PrintedTensor tensor_;
  std::vector<std::int64_t> open_;  // the items so far at each open bracket
  double greatest_ = 0;
  int digits_ = 0;
  bool closed_ = false;
  bool elided_ = false;
  bool spaced_ = true;
  bool whole_ = true;
};

// What follows the values in "array([...], dtype=float32)" gives the dtype, unless that is the library's default.
void read_tensor_suffix(std::string_view suffix, std::string_view wrapper, bool whole, PrintedTensor& tensor) {
  std::string_view shape;
  if (scan(suffix.substr(0, 100), "shape=({})", &shape)) tensor.shape = read_integers(shape);
  const std::string_view fields = before(after(suffix.substr(0, 200), shape.empty() ? "" : ")"), ")");
  if (has(fields, "dtype=")) {
    tensor.dtype = dtype_in(before(after(fields, "dtype="), ","));
  } else if (has(suffix, ")") && (wrapper == "array" || wrapper == "tensor")) {
    const bool integers =
        whole && std::ranges::all_of(tensor.values, [](double value) { return std::isfinite(value); });
    const Dtype real = wrapper == "array" ? Dtype::f64 : Dtype::f32;
    tensor.dtype = integers ? Dtype::s32 : real;
  }
}

bool may_continue_tensor(std::string_view line) {
  return line.empty() || has("[].{}", line.substr(0, 1)) || take_number(line);
}

}  // namespace

PrintedTensor read_tensor(std::string_view text, Lines& lines) {
  text = trim_front(text);
  const std::string_view wrapper = leading_name(text);
  const bool wrapped = !wrapper.empty() && text.substr(wrapper.size()).starts_with('(');
  if (wrapped) text.remove_prefix(wrapper.size() + 1);
  TensorReader reader;
  const bool scalar = !starts_with_any(text, {"[", "{"});
  if (scalar && !reader.read_value(text)) return {};
  for (Lines ahead = lines; !scalar && reader.read(text) && ahead.next() && may_continue_tensor(ahead.line);) {
    text = ahead.line;
    lines = ahead;
  }
  PrintedTensor tensor = reader.finish(scalar);
  if (tensor.values.empty()) return {};
  if (wrapped && starts_with_any(text, {",", ")"})) {
    if (Lines ahead = lines; text == "," && ahead.next()) text = ahead.line;
    read_tensor_suffix(text, wrapper, reader.whole(), tensor);
  }
  return tensor;
}

PrintedTensor read_tensor(std::string_view text) {
  Lines none;
  return read_tensor(text, none);
}

bool read_labelled(Lines& lines, std::initializer_list<std::string_view> labels, PrintedTensor& tensor) {
  for (std::string_view label : labels) {
    if (!lines.line.starts_with(label) || !tensor.values.empty()) continue;
    std::string_view text = lines.line.substr(label.size());
    if (trim(text).empty() && lines.next()) text = lines.line;
    tensor = read_tensor(text, lines);
    return true;
  }
  return false;
}

}  // namespace opflake::ingest
