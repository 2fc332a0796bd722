#include "probes/cpu/cpuid.hpp"

#include <algorithm>
#include <cstring>

namespace opflake::cpu {
namespace {

constexpr std::uint32_t kExtended = 0x80000000;

bool is_intel(const Profile& profile) { return profile.vendor == "GenuineIntel"; }

std::uint32_t last_leaf(const Profile& profile, std::uint32_t range) {
  if (range == kExtended) return is_intel(profile) ? 0x80000008 : 0x8000001e;
  if (profile.flags.contains("amx_tile")) return 0x1e;
  return profile.flags.contains("xsave") ? 0xd : 0xb;
}

// Past its last leaf, an Intel CPU repeats that leaf.
Registers host_leaf(const HostCpuid& host, std::uint32_t leaf, std::uint32_t subleaf = 0) {
  return leaf <= host(leaf & kExtended, 0)[eax] ? host(leaf, subleaf) : Registers{};
}

Registers packed(std::string_view text, std::size_t offset) {
  Registers words{};
  if (offset < text.size()) text.copy(reinterpret_cast<char*>(words.data()), sizeof words, offset);
  return words;
}

std::uint32_t signature_of(const Profile& profile) {
  const std::uint32_t family = std::min(profile.family, 15);
  const std::uint32_t model = profile.model;
  return (profile.family - family) << 20 | (model & 0xf0) << 12 | family << 8 | (model & 0xf) << 4 |
         (profile.stepping & 0xf);
}

Registers granted(const Profile& profile, std::uint32_t leaf, std::uint32_t subleaf, const Registers& real) {
  Registers bits{};
  for (const Feature& feature : known_features()) {
    if (feature.leaf == leaf && feature.subleaf == subleaf && profile.flags.contains(feature.flag)) {
      bits[feature.reg] |= real[feature.reg] & 1U << feature.bit;
    }
  }
  return bits;
}

// Level 1 data, level 1 code, level 2, level 3. Each is private to a core, so that the blocking that libraries derive
// from a core's share does not change with the host's number of cores.
Registers cache_leaf(const Profile& profile, std::uint32_t index, const HostCpuid& host) {
  if (index > 3) return {};
  const std::uint32_t level = std::max(index, 1U);
  const std::uint32_t type = std::min(index + 1, 3U);
  const std::uint32_t kb = index == 1 ? 32 : profile.cache_kb.at(level - 1);
  const std::uint32_t ways = level == 1 ? std::max(kb / 4, 1U) : 16;
  const std::uint32_t threads = std::max(host_leaf(host, 0xb)[ebx] & 0xff, 1U);
  const std::uint32_t cores = std::clamp((host(1, 0)[ebx] >> 16 & 0xff) / threads, 1U, 64U);
  const std::uint32_t topology = (is_intel(profile) ? (cores - 1) << 26 : 0) | (threads - 1) << 14;
  return {topology | 1U << 8 | level << 5 | type, (ways - 1) << 22 | 63, kb * 16 / ways - 1, level == 3 ? 6U : 1U};
}

Registers cache_descriptor_leaf(const Profile& profile) {
  constexpr std::uint32_t kSeeLeaf4 = 0xff01;
  Registers words{kSeeLeaf4};
  if (profile.cache_descriptors.size() == words.size()) std::ranges::copy(profile.cache_descriptors, words.begin());
  return words;
}

Registers basic_features(const Profile& profile, const Registers& real) {
  constexpr std::uint32_t kX2apicAndHypervisor = 1U << 21 | 1U << 31;
  const std::uint32_t os_saves_state = profile.flags.contains("xsave") ? 1U << 27 : 0;
  // EDX holds nothing newer than SSE2, and has to agree with the kernel's AT_HWCAP.
  return {signature_of(profile), real[ebx],
          granted(profile, 1, 0, real)[ecx] | (real[ecx] & (kX2apicAndHypervisor | os_saves_state)), real[edx]};
}

Registers extended_features(const Profile& profile, const Registers& real) {
  constexpr std::uint32_t kSyscallNxPagesRdtscpLongMode = 1U << 11 | 1U << 20 | 1U << 26 | 1U << 27 | 1U << 29;
  return {is_intel(profile) ? 0 : signature_of(profile), 0, granted(profile, 0x80000001, 0, real)[ecx],
          is_intel(profile) ? real[edx] & kSyscallNxPagesRdtscpLongMode : real[edx]};
}

}  // namespace

Registers answer(const Profile& profile, std::uint32_t leaf, std::uint32_t subleaf, const HostCpuid& host) {
  if (leaf >> 28 == 4) return host(leaf, subleaf);  // the hypervisor's
  if (leaf > last_leaf(profile, leaf & kExtended)) return {};
  const auto real = [&] { return host_leaf(host, leaf, subleaf); };
  const auto kb = [&](int level) { return static_cast<std::uint32_t>(profile.cache_kb.at(level - 1)); };
  switch (leaf) {
    case 0:
    case kExtended: {
      const Registers vendor = packed(profile.vendor, 0);
      return {last_leaf(profile, leaf), vendor[0], vendor[2], vendor[1]};
    }
    case 1:
      return basic_features(profile, real());
    case 2:
      return is_intel(profile) ? cache_descriptor_leaf(profile) : Registers{};
    case 4:
      return is_intel(profile) ? cache_leaf(profile, subleaf, host) : Registers{};
    case 7: {
      Registers bits = granted(profile, 7, subleaf, real());
      if (subleaf == 0) bits[eax] = granted(profile, 7, 1, host_leaf(host, 7, 1)) == Registers{} ? 0 : 1;
      return bits;
    }
    case 0x80000001:
      return extended_features(profile, real());
    case 0x80000002:
    case 0x80000003:
    case 0x80000004:
      return packed(std::string_view(profile.model_name).substr(0, 47), (leaf - 0x80000002) * sizeof(Registers));
    case 0x80000005:
      return is_intel(profile) ? Registers{} : Registers{0xff40ff40, 0xff40ff40, kb(1) << 24 | 0x80140, 0x20080140};
    case 0x80000006:
      return {0, 0, kb(2) << 16 | 0x8140, is_intel(profile) ? 0 : kb(3) / 512 << 18 | 0x8140};
    case 0x80000008:
      return {real()[eax], 0, is_intel(profile) ? 0 : real()[ecx], 0};
    case 0x8000001d:
      return cache_leaf(profile, subleaf, host);
    case 0xb:         // topology
    case 0xd:         // XSAVE writes the host's state whatever CPUID says, so the sizes must be the host's
    case 0x1d:        // AMX tiles
    case 0x1e:        // AMX multiplier
    case 0x80000007:  // invariant time stamp counter
    case 0x8000001e:  // AMD's topology
      return real();
    default:
      return {};
  }
}

}  // namespace opflake::cpu
