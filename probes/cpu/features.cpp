#include "probes/cpu/features.hpp"

#include <cpuid.h>

namespace opflake::cpu {
namespace {

constexpr auto kFeatures = std::to_array<Feature>({
    {"pni", 1, 0, ecx, 0, true},
    {"pclmulqdq", 1, 0, ecx, 1, false},
    {"ssse3", 1, 0, ecx, 9, true},
    {"fma", 1, 0, ecx, 12, true},
    {"cx16", 1, 0, ecx, 13, false},
    {"sse4_1", 1, 0, ecx, 19, true},
    {"sse4_2", 1, 0, ecx, 20, true},
    {"movbe", 1, 0, ecx, 22, false},
    {"popcnt", 1, 0, ecx, 23, true},
    {"aes", 1, 0, ecx, 25, false},
    {"xsave", 1, 0, ecx, 26, true},
    {"avx", 1, 0, ecx, 28, true},
    {"f16c", 1, 0, ecx, 29, true},
    {"rdrand", 1, 0, ecx, 30, false},
    {"fsgsbase", 7, 0, ebx, 0, false},
    {"bmi1", 7, 0, ebx, 3, true},
    {"avx2", 7, 0, ebx, 5, true},
    {"bmi2", 7, 0, ebx, 8, true},
    {"erms", 7, 0, ebx, 9, false},
    {"avx512f", 7, 0, ebx, 16, true},
    {"avx512dq", 7, 0, ebx, 17, true},
    {"rdseed", 7, 0, ebx, 18, false},
    {"adx", 7, 0, ebx, 19, false},
    {"avx512ifma", 7, 0, ebx, 21, true},
    {"clflushopt", 7, 0, ebx, 23, false},
    {"clwb", 7, 0, ebx, 24, false},
    {"avx512pf", 7, 0, ebx, 26, true},
    {"avx512er", 7, 0, ebx, 27, true},
    {"avx512cd", 7, 0, ebx, 28, true},
    {"sha_ni", 7, 0, ebx, 29, false},
    {"avx512bw", 7, 0, ebx, 30, true},
    {"avx512vl", 7, 0, ebx, 31, true},
    {"avx512vbmi", 7, 0, ecx, 1, true},
    {"avx512_vbmi2", 7, 0, ecx, 6, true},
    {"gfni", 7, 0, ecx, 8, false},
    {"vaes", 7, 0, ecx, 9, false},
    {"vpclmulqdq", 7, 0, ecx, 10, false},
    {"avx512_vnni", 7, 0, ecx, 11, true},
    {"avx512_bitalg", 7, 0, ecx, 12, true},
    {"avx512_vpopcntdq", 7, 0, ecx, 14, true},
    {"rdpid", 7, 0, ecx, 22, false},
    {"fsrm", 7, 0, edx, 4, false},
    {"avx512_vp2intersect", 7, 0, edx, 8, false},
    {"amx_bf16", 7, 0, edx, 22, true},
    {"avx512_fp16", 7, 0, edx, 23, true},
    {"amx_tile", 7, 0, edx, 24, true},
    {"amx_int8", 7, 0, edx, 25, true},
    {"avx_vnni", 7, 1, eax, 4, true},
    {"avx512_bf16", 7, 1, eax, 5, true},
    {"amx_fp16", 7, 1, eax, 21, true},
    {"lahf_lm", 0x80000001, 0, ecx, 0, false},
    {"abm", 0x80000001, 0, ecx, 5, false},
    {"sse4a", 0x80000001, 0, ecx, 6, false},
    {"misalignsse", 0x80000001, 0, ecx, 7, false},
    {"3dnowprefetch", 0x80000001, 0, ecx, 8, false},
    {"xop", 0x80000001, 0, ecx, 11, true},
    {"fma4", 0x80000001, 0, ecx, 16, true},
    {"topoext", 0x80000001, 0, ecx, 22, false},
});

}  // namespace

Registers query(std::uint32_t leaf, std::uint32_t subleaf) {
  Registers answer{};
  __cpuid_count(leaf, subleaf, answer[eax], answer[ebx], answer[ecx], answer[edx]);
  return answer;
}

std::span<const Feature> known_features() { return kFeatures; }

bool host_has(const Feature& feature) {
  const std::uint32_t last_leaf = query(feature.leaf & 0x80000000)[eax];
  return feature.leaf <= last_leaf && (query(feature.leaf, feature.subleaf)[feature.reg] >> feature.bit & 1) != 0;
}

}  // namespace opflake::cpu
