#pragma once

#include <cstdint>
#include <functional>

#include "probes/cpu/features.hpp"
#include "probes/cpu/profile.hpp"

namespace opflake::cpu {

using HostCpuid = std::function<Registers(std::uint32_t leaf, std::uint32_t subleaf)>;

/// What CPUID returns under the profile. Identity, features and caches are the profile's; topology and the layout of
/// saved state stay the host's, since the kernel and XSAVE go by them. No feature is granted that the host lacks.
Registers answer(const Profile& profile, std::uint32_t leaf, std::uint32_t subleaf, const HostCpuid& host = query);

/// Whether the leaf names the core that executes it.
constexpr bool is_per_core(std::uint32_t leaf) { return leaf == 1 || leaf == 0xb || leaf == 0x8000001e; }

}  // namespace opflake::cpu
