#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace opflake::cpu {

/// EAX, EBX, ECX and EDX after CPUID.
using Registers = std::array<std::uint32_t, 4>;
enum Register { eax, ebx, ecx, edx };

/// Executes CPUID. Under `as-cpu`, this is the answer of the profile.
Registers query(std::uint32_t leaf, std::uint32_t subleaf = 0);

struct Feature {
  std::string_view flag;  // as /proc/cpuinfo spells it
  std::uint32_t leaf;
  std::uint32_t subleaf;
  Register reg;
  int bit;
  bool selects_kernels;  // if not, a host without it can still stand for a CPU with it
};

/// The features that a profile decides. Other instruction set extensions are always hidden.
std::span<const Feature> known_features();

bool host_has(const Feature& feature);

}  // namespace opflake::cpu
