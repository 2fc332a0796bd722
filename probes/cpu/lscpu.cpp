#include "probes/cpu/lscpu.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <cctype>
#include <ranges>
#include <utility>

namespace opflake::cpu {
namespace {

constexpr std::size_t kLongestFlags = 8192;

constexpr std::pair<std::string_view, LscpuKey> kLscpuKeys[] = {
    {"model name", LscpuKey::model_name}, {"machdep.cpu.brand_string", LscpuKey::model_name},  // from sysctl, on macOS
    {"vendor id", LscpuKey::vendor},      {"vendor_id", LscpuKey::vendor},
    {"cpu family", LscpuKey::family},     {"model", LscpuKey::model},
    {"stepping", LscpuKey::stepping},     {"flags", LscpuKey::flags},
    {"features", LscpuKey::flags},        {"l1d", LscpuKey::l1d},
    {"l1d cache", LscpuKey::l1d},         {"l2", LscpuKey::l2},
    {"l2 cache", LscpuKey::l2},           {"l3", LscpuKey::l3},
    {"l3 cache", LscpuKey::l3},           {"cpu implementer", LscpuKey::implementer},
    {"cpu part", LscpuKey::part}};

std::string_view without_blanks(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

// A compiler has "flags" too.
bool has_only_flags(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char letter) {
    return std::isalnum(letter) || letter == '_' || letter == '.' || std::isblank(letter);
  });
}

}  // namespace

std::optional<LscpuField> LscpuReader::read(std::string_view line) {
  const std::string_view text = without_blanks(line);
  if (!spaced_.empty()) {
    if (spaced_.size() < kLongestFlags && has_only_flags(text) && std::isblank(static_cast<unsigned char>(line[0])))
      return LscpuField{LscpuKey::flags, spaced_.append(" ").append(text) + " " + joined_.append(text), true};
    spaced_.clear();
  }
  // Every line of a log comes here, and few begin as a key does.
  if (text.empty() || std::string_view("cflmsv").find(static_cast<char>(text[0] | 0x20)) == std::string_view::npos)
    return std::nullopt;
  const std::size_t colon = text.substr(0, 40).find(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const std::string_view name = without_blanks(text.substr(0, colon));
  const std::string_view value = without_blanks(text.substr(colon + 1));
  const auto* known = std::ranges::find_if(kLscpuKeys, [&](const auto& entry) {
    return entry.first.size() == name.size() && boost::iequals(entry.first, name, std::locale::classic());
  });
  if (known == std::end(kLscpuKeys) || value.empty()) return std::nullopt;
  if (known->second == LscpuKey::flags) {
    if (!has_only_flags(value)) return std::nullopt;
    // Only Arm's Linux calls them features. Libraries list under that word what they were built for.
    if (boost::iequals(name, "features") && !flags_in(value).contains("asimd")) return std::nullopt;
    spaced_ = joined_ = value;
  }
  return LscpuField{known->second, std::string(value)};
}

std::set<std::string, std::less<>> flags_in(std::string_view list) {
  std::string plain = boost::to_lower_copy(std::string(list), std::locale::classic());
  std::ranges::replace_if(plain, [](char letter) { return letter == '*' || letter == '\t'; }, ' ');
  std::ranges::replace(plain, '-', '_');
  std::set<std::string, std::less<>> flags;
  for (const auto word : std::views::split(plain, ' ')) flags.emplace(word.begin(), word.end());
  return flags;
}

}  // namespace opflake::cpu
