#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>
#include <optional>
#include <sstream>

#include "probes/cpu/lscpu.hpp"
#include "probes/cpu/profile.hpp"
#include "storage/model/errors.hpp"

namespace opflake::cpu {
namespace {

using LscpuFields = std::multimap<LscpuKey, std::string>;

// A key may follow a log's prefix, but not another word, as in "BIOS Model name" or "vmx flags".
std::optional<LscpuField> field_behind_prefix(LscpuReader& reader, std::string_view line) {
  constexpr std::size_t kLongestPrefix = 200;
  std::optional<LscpuField> field = reader.read(line);
  for (std::size_t at = 1; !field && at < std::min(line.size(), kLongestPrefix); ++at) {
    const unsigned char before = line[at - 1];
    const bool ends_time = before == 'Z' && at > 1 && std::isdigit(static_cast<unsigned char>(line[at - 2]));
    if (ends_time || !(std::isalpha(before) || std::isspace(before))) field = reader.read(line.substr(at));
  }
  return field;
}

LscpuFields fields_in(std::string text) {
  static const RE2 kColour(R"(\x1b\[[0-9;]*[A-Za-z])", RE2::Latin1), kLineEnd("\r\n?", RE2::Latin1),
      kPastedSpace("\xc2\xa0", RE2::Latin1);
  RE2::GlobalReplace(&text, kColour, "");
  RE2::GlobalReplace(&text, kLineEnd, "\n");
  RE2::GlobalReplace(&text, kPastedSpace, " ");
  LscpuFields fields;
  LscpuReader reader;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    std::optional<LscpuField> field = field_behind_prefix(reader, line);
    if (!field) continue;
    if (field->continues) fields.erase(std::prev(fields.upper_bound(field->key)));
    fields.emplace(field->key, std::move(field->value));
  }
  return fields;
}

// The first value of that key that begins with the pattern.
std::optional<std::string> first_value(const LscpuFields& fields, LscpuKey key, std::string_view pattern = ".+") {
  const RE2 start(fmt::format("(?i)^({})", pattern), RE2::Latin1);
  for (auto [field, end] = fields.equal_range(key); field != end; ++field) {
    if (std::string found; RE2::PartialMatch(field->second, start, &found)) return found;
  }
  return std::nullopt;
}

std::string required(std::optional<std::string> value, std::string_view name) {
  if (!value)
    throw InputError(fmt::format("this is not the UTF-8 text of lscpu or /proc/cpuinfo: it gives no {}", name));
  return std::move(*value);
}

// "32K", or the total of several: "1.3 MiB (4 instances)".
std::optional<int> cache_size_kb(const LscpuFields& fields, LscpuKey cache) {
  static const RE2 kSize(R"((?i)^(\d{1,6}(?:\.\d+)?) ?([KM])\w*(?: \((\d{1,4}) inst)?)");
  double size = 0;
  std::string unit, instances;
  const std::string line = first_value(fields, cache).value_or("");
  if (!RE2::PartialMatch(line, kSize, &size, &unit, &instances)) return std::nullopt;
  const double kb = size * (std::toupper(unit[0]) == 'M' ? 1024 : 1) / std::max(1, std::atoi(instances.c_str()));
  return std::clamp(static_cast<int>(std::lround(kb / 16)) * 16, 16, 1 << 20);
}

}  // namespace

Profile profile_from_lscpu(std::string_view raw) {
  const LscpuFields fields = fields_in(std::string(raw));
  Profile profile{.name = "lscpu", .model_name = first_value(fields, LscpuKey::model_name).value_or("")};
  const std::string flags = required(first_value(fields, LscpuKey::flags, R"(.*\b(?:sse2?|asimd)\b.*)"), "flags");
  if (flags_in(flags).contains("asimd"))
    throw InputError("this describes an Arm CPU, and a command can only be run as an x86-64 one");
  add_flags(profile, flags);
  if (!profile.flags.contains("sse4_1")) throw InputError("the CPU's flags lack sse4_1: is the line cut short?");

  const std::string vendor = required(first_value(fields, LscpuKey::vendor, "[a-z]{12}"), "vendor id");
  profile.vendor = RE2::FullMatch(vendor, "(?i)GenuineIntel")   ? "GenuineIntel"
                   : RE2::FullMatch(vendor, "(?i)AuthenticAMD") ? "AuthenticAMD"
                                                                : vendor;
  profile.family = std::stoi(required(first_value(fields, LscpuKey::family, R"(\d{1,3}\b)"), "cpu family"));
  profile.model = std::stoi(required(first_value(fields, LscpuKey::model, R"(\d{1,3}\b)"), "model"));
  profile.stepping = std::stoi(first_value(fields, LscpuKey::stepping, R"(\d{1,2}\b)").value_or("0"));
  const std::array caches{LscpuKey::l1d, LscpuKey::l2, LscpuKey::l3};
  // Some versions of lscpu print totals without saying of how many; a level 1 cache that large gives them away.
  if (cache_size_kb(fields, caches[0]).value_or(0) <= 48) {
    for (std::size_t i = 0; i < caches.size(); ++i) {
      profile.cache_kb[i] = cache_size_kb(fields, caches[i]).value_or(profile.cache_kb[i]);
    }
  }
  return profile;
}

}  // namespace opflake::cpu
