#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "storage/model/machine.hpp"

namespace opflake::cpu {

/// A CPU as programs see it through CPUID.
struct Profile {
  std::string name;  // what selects it: a built-in name, "host", or the path of an lscpu text
  std::string model_name;
  std::string vendor;  // "GenuineIntel"
  int family = 0;
  int model = 0;
  int stepping = 0;
  std::set<std::string, std::less<>> flags;      // of known_features()
  std::vector<int> cache_kb{32, 1024, 16384};    // level 1 data, level 2, level 3
  std::vector<std::uint32_t> cache_descriptors;  // leaf 2; empty sends programs to leaf 4
  std::string qemu;                              // QEMU's model of it, if it can run one

  bool is_host() const { return name == "host"; }
};

const std::vector<Profile>& builtin_profiles();

/// The CPU that this process sees.
Profile host_profile();

/// A built-in profile, "host", or a file with the text of lscpu or /proc/cpuinfo. Throws InputError.
Profile find_profile(const std::string& name);

/// Reads the text of lscpu or /proc/cpuinfo, alone or inside a log. Throws InputError.
Profile profile_from_lscpu(std::string_view raw);

/// Adds the known features among these words.
void add_flags(Profile& profile, std::string_view words);

/// The features that select kernels, and that the profile has but the host lacks.
std::vector<std::string> missing_features(const Profile& profile, const Profile& host);

Isa level_of(const Profile& profile);

/// "GenuineIntel family 6 model 60, avx2": what a program under the profile must find.
std::string describe(const Profile& profile);

std::string to_json(const Profile& profile);
Profile profile_from_json(std::string_view text);

}  // namespace opflake::cpu
