#include "probes/spec/hard_numbers.hpp"

#include <cctype>

namespace opflake::spec {

// By searches, since a tensor in base64 is megabytes long.
std::size_t end_of_string(std::string_view text, std::size_t start) {
  for (std::size_t quote = start; (quote = text.find('"', quote)) != std::string_view::npos; ++quote) {
    const std::size_t backslashes = quote - 1 - text.find_last_not_of('\\', quote - 1);
    if (backslashes % 2 == 0) return quote + 1;
  }
  return text.size();
}

std::string quote_hard_numbers(std::string_view text) {
  constexpr std::size_t kLongestExact = 15;
  std::string quoted;
  quoted.reserve(text.size());
  const auto in_word = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) || letter == '.' || letter == '-' || letter == '+';
  };
  for (std::size_t at = 0, end = 0; at < text.size(); at = end) {
    end = at + 1;
    if (text[at] == '"') {
      end = end_of_string(text, end);
    } else if (in_word(text[at])) {
      while (end < text.size() && in_word(text[end])) ++end;
    }
    const std::string_view word = text.substr(at, end - at);
    const bool long_number = word.size() > kLongestExact && word[0] != '"' && word.find('.') != std::string_view::npos;
    if (word == "Infinity" || word == "-Infinity") {
      quoted += word[0] == '-' ? "\"-inf\"" : "\"inf\"";
    } else if (long_number || word == "NaN") {
      quoted.append("\"").append(word).append("\"");
    } else {
      quoted += word;
    }
  }
  return quoted;
}

}  // namespace opflake::spec
