#include "probes/cpu/levels.hpp"

#include <cpuid.h>

namespace opflake::cpu {
namespace {

// Not every compiler has a name for AMX in __builtin_cpu_supports.
bool has_amx() {
  constexpr unsigned kBf16TileAndInt8 = 1U << 22 | 1U << 24 | 1U << 25;
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && (edx & kBf16TileAndInt8) == kBf16TileAndInt8;
}

bool adds_features_of(Isa level) {
  switch (level) {
    case Isa::sse41:
      return __builtin_cpu_supports("sse4.1");
    case Isa::avx:
      return __builtin_cpu_supports("avx");
    case Isa::avx2:
      return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    case Isa::avx512:
      return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
             __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    case Isa::avx512_vnni:
      return __builtin_cpu_supports("avx512vnni");
    case Isa::avx512_bf16:
      return __builtin_cpu_supports("avx512bf16");
    case Isa::amx:
      return has_amx();
  }
  return false;
}

}  // namespace

std::vector<Isa> host_levels() {
  std::vector<Isa> levels;
  for (Isa level : all_of<Isa>()) {
    if (!adds_features_of(level)) break;
    levels.push_back(level);
  }
  return levels;
}

}  // namespace opflake::cpu
