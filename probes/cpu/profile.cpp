#include "probes/cpu/profile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <ranges>

#include "probes/cpu/features.hpp"
#include "probes/cpu/lscpu.hpp"
#include "server/system/files.hpp"
#include "storage/json/codec.hpp"
#include "storage/model/embedded.hpp"
#include "storage/model/levels.hpp"
#include "storage/model/words.hpp"

namespace opflake::cpu {

OPFLAKE_EMBEDDED(cpu_profiles)
BOOST_DESCRIBE_STRUCT(Profile, (),
                      (name, model_name, vendor, family, model, stepping, cache_kb, cache_descriptors, qemu))

namespace {

Profile decode_profile(const json::value& row) {
  auto profile = json::decode<Profile>(row);
  add_flags(profile, row.at("flags").as_string());
  return profile;
}

std::string text_of(std::initializer_list<std::uint32_t> words) {
  std::string text(words.size() * 4, '\0');
  std::memcpy(text.data(), words.begin(), text.size());
  return text.substr(0, text.find('\0'));
}

}  // namespace

void add_flags(Profile& profile, std::string_view words) {
  for (const std::string& flag : flags_in(words)) {
    if (std::ranges::count(known_features(), flag, &Feature::flag) > 0) profile.flags.emplace(flag);
  }
}

const std::vector<Profile>& builtin_profiles() {
  static const std::vector<Profile> profiles = [] {
    std::vector<Profile> read;
    const json::value rows = json::parse(cpu_profiles());
    for (const json::value& row : rows.as_array()) {
      Profile profile = decode_profile(row);
      if (const json::value* base = row.as_object().if_contains("extends")) {
        const auto& inherited = std::ranges::find(read, json::decode<std::string>(*base), &Profile::name)->flags;
        profile.flags.insert(inherited.begin(), inherited.end());
      }
      read.push_back(std::move(profile));
    }
    return read;
  }();
  return profiles;
}

Profile host_profile() {
  const Registers vendor = query(0);
  const std::uint32_t signature = query(1)[eax];
  Profile host{.name = "host", .vendor = text_of({vendor[ebx], vendor[edx], vendor[ecx]})};
  host.family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
  host.model = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0);
  host.stepping = signature & 0xf;
  for (std::uint32_t leaf = 0x80000002; leaf <= 0x80000004; ++leaf) {
    const Registers part = query(leaf);
    host.model_name += text_of({part[eax], part[ebx], part[ecx], part[edx]});
  }
  host.model_name.erase(host.model_name.find_last_not_of(' ') + 1);
  for (const Feature& feature : known_features()) {
    if (host_has(feature)) host.flags.emplace(feature.flag);
  }
  return host;
}

Profile find_profile(const std::string& name) {
  if (folded(name) == "host") return host_profile();
  const auto& profiles = builtin_profiles();
  for (const Profile& profile : profiles) {
    if (folded(profile.name) == folded(name)) return profile;
  }
  if (std::error_code ignored; !std::filesystem::exists(name, ignored)) {
    throw InputError(fmt::format("no CPU profile is named {}: use host, {}, or a file with lscpu's output", name,
                                 fmt::join(profiles | std::views::transform(&Profile::name), ", ")));
  }
  Profile profile = profile_from_lscpu(read_file(name));
  profile.name = std::filesystem::absolute(name);
  return profile;
}

std::vector<std::string> missing_features(const Profile& profile, const Profile& host) {
  std::vector<std::string> missing;
  for (const Feature& feature : known_features()) {
    if (feature.selects_kernels && profile.flags.contains(feature.flag) && !host.flags.contains(feature.flag)) {
      missing.emplace_back(feature.flag);
    }
  }
  return missing;
}

Isa level_of(const Profile& profile) {
  const auto level = level_of_flags([&](std::string_view flag) { return profile.flags.contains(flag); });
  if (!level) throw InputError(fmt::format("the CPU {} lacks SSE4.1, the lowest ISA level", profile.name));
  return *level;
}

std::string describe(const Profile& profile) {
  return fmt::format("{} family {} model {}, {}", profile.vendor, profile.family, profile.model,
                     name_of(level_of(profile)));
}

std::string to_json(const Profile& profile) {
  json::value row = json::encode(profile);
  row.as_object()["flags"] = fmt::format("{}", fmt::join(profile.flags, " "));
  return json::print(row);
}

Profile profile_from_json(std::string_view text) { return decode_profile(json::parse(text)); }

}  // namespace opflake::cpu
