#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <optional>

#include "probes/cpu/profile.hpp"
#include "storage/model/errors.hpp"

namespace opflake::cpu {
namespace {

// A key may follow a log's prefix, but not another word, as in "BIOS Model name" or "vmx flags".
std::optional<std::string> lscpu_field(const std::string& text, std::string_view key,
                                       std::string_view value = ".*\\S") {
  const RE2 pattern(fmt::format(R"((?im)(?:^|[^a-z\s]|\dZ)[ \t]*(?:{})[ \t]*:[ \t]*({}))", key, value), RE2::Latin1);
  std::string found;
  return RE2::PartialMatch(text, pattern, &found) ? std::optional(found) : std::nullopt;
}

std::string required_field(const std::string& text, std::string_view key, std::string_view value) {
  auto found = lscpu_field(text, key, value);
  if (!found)
    throw InputError(fmt::format("this is not the UTF-8 text of lscpu or /proc/cpuinfo: it gives no {}", key));
  return *found;
}

// "32K", or the total of several: "1.3 MiB (4 instances)".
std::optional<int> cache_size_kb(const std::string& text, std::string_view level) {
  static const RE2 kSize(R"((?i)^(\d{1,6}(?:\.\d+)?) ?([KM])\w*(?: \((\d{1,4}) inst)?)");
  double size = 0;
  std::string unit, instances;
  const std::string line = lscpu_field(text, fmt::format("{}(?: cache)?", level)).value_or("");
  if (!RE2::PartialMatch(line, kSize, &size, &unit, &instances)) return std::nullopt;
  const double kb = size * (std::toupper(unit[0]) == 'M' ? 1024 : 1) / std::max(1, std::atoi(instances.c_str()));
  return std::clamp(static_cast<int>(std::lround(kb / 16)) * 16, 16, 1 << 20);
}

}  // namespace

Profile profile_from_lscpu(std::string_view raw) {
  std::string text(raw);
  static const RE2 kColour(R"(\x1b\[[0-9;]*[A-Za-z])", RE2::Latin1), kLineEnd("\r\n?", RE2::Latin1),
      kPastedSpace("\xc2\xa0", RE2::Latin1);
  RE2::GlobalReplace(&text, kColour, "");
  RE2::GlobalReplace(&text, kLineEnd, "\n");
  RE2::GlobalReplace(&text, kPastedSpace, " ");

  Profile profile{.name = "lscpu", .model_name = lscpu_field(text, "model name").value_or("")};
  // On a terminal lscpu wraps the flags, between words or inside one.
  std::string flags = required_field(
      text, "flags", R"([\w \t]*\bsse2?\b[\w \t]*(?:\n[ \t]+\w[\w \t]*$)*|[\w \t]+(?:\n[ \t]+\w[\w \t]*$)+)");
  boost::to_lower(flags);
  for (const char* joint : {" ", ""}) {
    std::string joined = flags;
    RE2::GlobalReplace(&joined, R"(\s*\n\s*|\t)", joint);
    add_flags(profile, joined);
  }
  if (!profile.flags.contains("sse4_1")) throw InputError("the CPU's flags lack sse4_1: is the line cut short?");

  const std::string vendor = required_field(text, "vendor.id", "[a-z]{12}");
  profile.vendor = RE2::FullMatch(vendor, "(?i)GenuineIntel")   ? "GenuineIntel"
                   : RE2::FullMatch(vendor, "(?i)AuthenticAMD") ? "AuthenticAMD"
                                                                : vendor;
  profile.family = std::stoi(required_field(text, "cpu family", R"(\d{1,3}\b)"));
  profile.model = std::stoi(required_field(text, "model", R"(\d{1,3}\b)"));
  profile.stepping = std::stoi(lscpu_field(text, "stepping", R"(\d{1,2}\b)").value_or("0"));
  const std::array levels{"L1d", "L2", "L3"};
  // Some versions of lscpu print totals without saying of how many; a level 1 cache that large gives them away.
  if (cache_size_kb(text, levels[0]).value_or(0) <= 48) {
    for (std::size_t i = 0; i < levels.size(); ++i) {
      profile.cache_kb[i] = cache_size_kb(text, levels[i]).value_or(profile.cache_kb[i]);
    }
  }
  return profile;
}

}  // namespace opflake::cpu
