#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "probes/spec/onednn/problem.hpp"
#include "probes/spec/tensor.hpp"
#include "probes/spec/words.hpp"

namespace opflake::spec::onednn {

Shape read_dimensions(std::string_view text) {
  json::array sizes;
  for (std::string_view size : split(text.substr(0, text.find_first_of("_n")), 'x')) sizes.emplace_back(size);
  return read_shape(sizes);
}

ProblemDescriptor::ProblemDescriptor(std::string_view text, bool has_name) {
  for (std::string_view rest = text; !rest.empty() && (!has_name || rest[0] != 'n');) {
    const std::size_t digits = std::min(rest.size(), rest.find_first_of("-0123456789"));
    double number = 0;
    const auto [end, error] = std::from_chars(rest.begin() + digits, rest.end(), number);
    if (digits == 0 || error != std::errc())
      throw InputError(fmt::format("\"{:.60}\" is not a problem descriptor", text));
    numbers_[std::string(rest.substr(0, digits))] = number;
    rest = {end, rest.end()};
    if (rest.starts_with('_')) rest.remove_prefix(1);
  }
  // A depth makes the problem 3D and a height 2D; an axis that is left out copies the one above it.
  for (char axis : std::string_view("dhw")) {
    const bool given = numbers_.contains({'i', axis});
    for (char key : std::string_view("ioksdp")) {
      if (const auto above = given || axes_.empty() ? std::nullopt : find({key, axes_.back()}))
        numbers_[{key, axis}] = *above;
    }
    if (given || !axes_.empty()) axes_ += axis;
  }
}

std::optional<double> ProblemDescriptor::find(const std::string& key) const {
  const auto found = numbers_.find(key);
  return found == numbers_.end() ? std::nullopt : std::optional(found->second);
}

std::int64_t ProblemDescriptor::size(const std::string& key, std::optional<std::int64_t> usual) const {
  if (!find(key) && !usual) throw InputError(fmt::format("the problem descriptor has no `{}`", key));
  const std::int64_t number = find(key) ? as_whole(*find(key)) : *usual;
  if (std::abs(number) > kMostElements)
    throw LimitError(fmt::format("`{}` is past the memory limit of {} elements", key, kMostElements));
  return number;
}

Shape ProblemDescriptor::source_shape() const {
  Shape shape{size("mb", 2), size("ic")};
  for (char axis : axes_) shape.push_back(size({'i', axis}));
  return shape;
}

std::string plain_letters(std::string_view tag, std::size_t rank) {
  constexpr std::string_view kLetters = "abcdefghi", kNamedAxes = "gtnoicdhw";
  std::string plain(tag);
  const auto axes_of = [&] { return folded(plain.substr(0, plain.find_first_of("0123456789"))); };
  if (rank > kLetters.size()) return {};
  if (const std::size_t rest = plain.find('x'); rest != std::string::npos) {
    plain.replace(rest, 1, kLetters.substr(0, rank).substr(std::min(rank, axes_of().size() - 1)));
  } else if (axes_of().find_first_of("no") != std::string::npos) {
    std::string named = axes_of();
    std::ranges::sort(named, {}, [&](char axis) { return kNamedAxes.find(axis); });
    for (char& letter : plain) {
      const std::size_t axis = named.find(std::tolower(static_cast<unsigned char>(letter)));
      if (axis != std::string::npos) letter = (letter < 'a' ? 'A' : 'a') + axis;
    }
  }
  return std::ranges::is_permutation(axes_of(), kLetters.substr(0, rank)) ? plain : "";
}

}  // namespace opflake::spec::onednn
