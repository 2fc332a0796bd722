#include <algorithm>

#include "server/ingest/assertions/formats.hpp"

namespace opflake::ingest {
namespace {

constexpr std::size_t kDeepestTensor = 16;

class TensorReader {
 public:
  /// False once the tensor has ended, or the text is no part of it.
  bool read(std::string_view& text) {
    while (!(text = trim_front(text)).empty()) {
      const bool opens = skip(text, "[") || skip(text, "{");
      if (opens ? open_.size() == kDeepestTensor : open_.empty()) return false;
      if (opens) {
        if (!open_.empty()) ++open_.back();
        open_.push_back(0);
      } else if (skip(text, "]") || skip(text, "}")) {
        if (tensor_.shape.size() < open_.size()) tensor_.shape.resize(open_.size());
        tensor_.shape[open_.size() - 1] = open_.back();
        open_.pop_back();
        if (open_.empty()) return !(closed_ = true);
      } else if (skip(text, "...")) {
        elided_ = true;
        // NumPy cuts a long array after three lines, with the dots hard against the last value or comma.
        if (text.empty() && !spaced_) return false;
      } else if (!skip(text, ",") && !skip(text, ";") && !read_value(text)) {
        return false;
      }
      spaced_ = text.starts_with(' ') || text.empty();
    }
    return true;
  }

  bool read_value(std::string_view& text) {
    const std::string_view start = text;
    const auto value = take_number(text);
    if (!value) return false;
    const std::string_view printed = start.substr(0, start.size() - text.size());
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
  PrintedTensor tensor_;
  std::vector<std::int64_t> open_;  // the items so far at each open bracket
  double greatest_ = 0;
  int digits_ = 0;
  bool closed_ = false;
  bool elided_ = false;
  bool spaced_ = true;
  bool whole_ = true;
};

}  // namespace

std::optional<PrintedTensor> read_tensor(std::string_view text, Lines& lines) {
  text = trim_front(text);
  const std::string_view wrapper =
      text.substr(0, std::ranges::find_if_not(text, [](char c) { return is_word(c) || c == '.'; }) - text.begin());
  const bool wrapped = !wrapper.empty() && text.substr(wrapper.size()).starts_with('(');
  if (wrapped) text.remove_prefix(wrapper.size() + 1);
  TensorReader reader;
  const bool scalar = !text.starts_with('[') && !text.starts_with('{');
  if (scalar && !reader.read_value(text)) return std::nullopt;
  for (Lines ahead = lines; !scalar && reader.read(text) && ahead.next();) {
    text = ahead.line;
    std::string_view number = text;
    if (!text.empty() && !has("[].{}", text.substr(0, 1)) && !take_number(number)) break;
    lines = ahead;
  }
  const bool whole = reader.whole();
  PrintedTensor tensor = reader.finish(scalar);
  if (tensor.values.empty()) return std::nullopt;
  if (!wrapped || !starts_with_any(text, {",", ")"})) return tensor;

  // What follows the values, perhaps on the next line, gives the dtype unless that is the library's default.
  if (Lines ahead = lines; text == "," && ahead.next()) text = ahead.line;
  std::string_view shape;
  if (scan(text.substr(0, 100), "shape=({})", &shape)) tensor.shape = read_integers(shape);
  const std::string_view suffix = before(after(text.substr(0, 200), shape.empty() ? "" : ")"), ")");
  if (has(suffix, "dtype=")) {
    tensor.dtype = dtype_in(before(after(suffix, "dtype="), ","));
  } else if (has(text, ")") && (wrapper == "array" || wrapper == "tensor")) {
    tensor.dtype = whole && std::ranges::all_of(tensor.values, [](double v) { return std::isfinite(v); }) ? Dtype::s32
                   : wrapper == "array"                                                                   ? Dtype::f64
                                                                                                          : Dtype::f32;
  }
  return tensor;
}

bool read_labelled(Lines& lines, std::initializer_list<std::string_view> labels, PrintedTensor& tensor) {
  for (std::string_view label : labels) {
    if (!lines.line.starts_with(label) || !tensor.values.empty()) continue;
    std::string_view text = lines.line.substr(label.size());
    if (trim(text).empty() && lines.next()) text = lines.line;
    tensor = read_tensor(text, lines).value_or(PrintedTensor());
    return true;
  }
  return false;
}

}  // namespace opflake::ingest
