#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace opflake::cpu {

/// The offsets of the CPUID instructions in the bytes of an x86-64 ELF file; none for any other file. The same two
/// bytes inside another instruction, or in data, are left out.
std::vector<std::uint64_t> find_cpuid_sites(std::string_view file);

}  // namespace opflake::cpu
