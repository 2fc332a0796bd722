#include "probes/cpu/switches.hpp"

#include <algorithm>
#include <array>

namespace opflake::cpu {
namespace {

/// A variable's value at each level from sse41 up; empty leaves it unset.
struct Switch {
  std::string_view variable;
  std::array<std::string_view, 6> values;
};

constexpr auto kSwitches = std::to_array<Switch>({
    {"ONEDNN_MAX_CPU_ISA", {"SSE41", "AVX", "AVX2", "AVX512_CORE", "AVX512_CORE_VNNI", "AVX512_CORE_BF16"}},
    {"ATEN_CPU_CAPABILITY", {"default", "default", "avx2"}},
    // FBGEMM ignores levels below AVX2, and would then keep VNNI.
    {"FBGEMM_ENABLE_INSTRUCTIONS", {"AVX2", "AVX2", "AVX2", "AVX512"}},
    {"MKL_ENABLE_INSTRUCTIONS", {"SSE4_2", "AVX", "AVX2", "AVX512", "AVX512_E1", "AVX512_E3"}},
    {"OPENBLAS_CORETYPE", {"Nehalem", "Sandybridge", "Haswell", "SkylakeX", "SkylakeX"}},
    {"GLIBC_TUNABLES",
     {"glibc.cpu.hwcaps=-AVX512F,-AVX2,-FMA,-FMA4,-AVX", "glibc.cpu.hwcaps=-AVX512F,-AVX2,-FMA,-FMA4",
      "glibc.cpu.hwcaps=-AVX512F"}},
    {"XLA_FLAGS", {"--xla_cpu_max_isa=SSE4_2", "--xla_cpu_max_isa=AVX", "--xla_cpu_max_isa=AVX2"}},
});

// What NumPy must disable to stay at each level, beside that of the levels above. Version 2.4 renamed the targets.
constexpr std::array<std::string_view, 6> kNumpyTargetsAbove{
    "AVX,F16C", "X86_V3,AVX2,FMA3", "X86_V4,AVX512F,AVX512CD,AVX512_SKX", "AVX512_CLX,AVX512_CNL,AVX512_ICL",
    "",         "AVX512_SPR"};

}  // namespace

std::map<std::string, std::string> switches_for(Isa level) {
  std::map<std::string, std::string> variables;
  const auto index = static_cast<std::size_t>(level);
  if (level == Isa::amx) return variables;
  for (const Switch& row : kSwitches) {
    if (!row.values[index].empty()) variables.emplace(row.variable, row.values[index]);
  }
  std::string& disabled = variables["NPY_DISABLE_CPU_FEATURES"];
  for (std::size_t above = index; above < kNumpyTargetsAbove.size(); ++above) {
    if (!kNumpyTargetsAbove[above].empty())
      disabled.append(disabled.empty() ? "" : ",").append(kNumpyTargetsAbove[above]);
  }
  return variables;
}

}  // namespace opflake::cpu
