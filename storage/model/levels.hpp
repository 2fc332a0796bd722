#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/model/machine.hpp"

/// The table of ISA levels, and all that follows from it.
namespace opflake {

enum class IsaFamily { x86, arm };
constexpr auto names_of(IsaFamily) { return name_list("x86-64", "Arm"); }

/// The only family whose CPUs replay ops and rerun tests.
constexpr IsaFamily kWorkerFamily = IsaFamily::x86;

/// The values that cap each library at a level. An empty one leaves its variable unset.
struct SwitchValues {
  std::string_view onednn;
  std::string_view aten;
  std::string_view fbgemm;  // it ignores levels below AVX2, and would then keep VNNI
  std::string_view mkl;
  std::string_view openblas;
  std::string_view xla;
  std::string_view glibc;  // the features to hide
};

struct IsaLevel {
  Isa isa;
  std::string_view title;
  IsaFamily family;
  std::optional<Isa> parent;              // the level that this one extends
  int stored_bit;                         // its place in a stored set of levels, so it never changes
  std::array<std::string_view, 4> flags;  // any one shows the level: Linux's flag first, then NumPy's and OpenCV's
  std::string_view numpy_targets;         // that the level adds; NumPy 2.4 renamed them, so both names are here
  SwitchValues switches;
  std::optional<Isa> kernel_module;  // the build of the native kernels that it runs
};

/// A parent comes before its children.
// clang-format off
inline constexpr auto kIsaLevels = std::to_array<IsaLevel>({
    {Isa::sse41, "SSE4.1", IsaFamily::x86, std::nullopt, 0, {"sse4_1", "sse41"}, "",
     {"SSE41", "default", "AVX2", "SSE4_2", "Nehalem", "SSE4_2", "-AVX512F,-AVX2,-FMA,-FMA4,-AVX"}, Isa::sse41},
    {Isa::avx, "AVX", IsaFamily::x86, Isa::sse41, 1, {"avx"}, "AVX,F16C",
     {"AVX", "default", "AVX2", "AVX", "Sandybridge", "AVX", "-AVX512F,-AVX2,-FMA,-FMA4"}, Isa::avx},
    {Isa::avx2, "AVX2", IsaFamily::x86, Isa::avx, 2, {"avx2", "x86_v3"}, "X86_V3,AVX2,FMA3",
     {"AVX2", "avx2", "AVX2", "AVX2", "Haswell", "AVX2", "-AVX512F"}, Isa::avx2},
    {Isa::avx512, "AVX-512", IsaFamily::x86, Isa::avx2, 3, {"avx512bw", "avx512_skx", "x86_v4"},
     "X86_V4,AVX512F,AVX512CD,AVX512_SKX", {"AVX512_CORE", "", "AVX512", "AVX512", "SkylakeX"}, Isa::avx512},
    // The levels above AVX-512 add nothing that Eigen uses.
    {Isa::avx512_vnni, "AVX-512 VNNI", IsaFamily::x86, Isa::avx512, 4, {"avx512_vnni", "avx512_clx", "avx512_icl"},
     "AVX512_CLX,AVX512_CNL,AVX512_ICL", {"AVX512_CORE_VNNI", "", "", "AVX512_E1", "SkylakeX"}, Isa::avx512},
    {Isa::avx512_bf16, "AVX-512 BF16", IsaFamily::x86, Isa::avx512_vnni, 5, {"avx512_bf16", "avx512_spr"}, "",
     {"AVX512_CORE_BF16", "", "", "AVX512_E3"}, Isa::avx512},
    {Isa::amx, "AMX", IsaFamily::x86, Isa::avx512_bf16, 6, {"amx_tile"}, "AVX512_SPR", {}, Isa::avx512},
    {Isa::neon, "NEON", IsaFamily::arm, std::nullopt, 7, {"asimd", "neon"}},
    {Isa::sve, "SVE", IsaFamily::arm, Isa::neon, 8, {"sve"}},
    {Isa::sve2, "SVE2", IsaFamily::arm, Isa::sve, 9, {"sve2"}},
});
// clang-format on
static_assert(std::ranges::equal(kIsaLevels, all_of<Isa>(), {}, &IsaLevel::isa));

constexpr const IsaLevel& about(Isa level) { return *std::ranges::find(kIsaLevels, level, &IsaLevel::isa); }

constexpr std::string_view title_of(Isa level) { return about(level).title; }
constexpr IsaFamily family_of(Isa level) { return about(level).family; }
constexpr std::int64_t bit_of(Isa level) { return std::int64_t{1} << about(level).stored_bit; }

/// False only for a level that is known, and of a family that no worker has.
constexpr bool is_of_worker_family(std::optional<Isa> level) { return !level || family_of(*level) == kWorkerFamily; }

/// The `detail` of a cell at a level that no worker has.
inline std::string why_unavailable(Isa level) {
  if (is_of_worker_family(level)) return "no worker's CPU has " + std::string(name_of(level));
  return "opflake cannot replay on " + std::string(name_of(family_of(level)));
}

/// Whether a CPU at the level `high` runs code for `low`. Levels of two families never include each other.
constexpr bool includes(Isa high, Isa low) {
  std::optional<Isa> level = high;
  while (level && level != low) level = about(*level).parent;
  return level.has_value();
}

constexpr std::optional<Isa> level_above(Isa level) {
  const auto* child = std::ranges::find(kIsaLevels, level, &IsaLevel::parent);
  return child == kIsaLevels.end() ? std::nullopt : std::optional(child->isa);
}

/// Of levels of one family, at least one.
inline Isa highest_of(const std::vector<Isa>& levels) {
  return std::ranges::max(levels, [](Isa one, Isa other) { return !includes(one, other); });
}

/// A cap changes nothing if it is above the CPU's own level, or of another family.
constexpr Isa capped(Isa own, Isa cap) { return includes(own, cap) ? cap : own; }

/// Lowest first.
inline std::vector<Isa> levels_where(auto holds) {
  std::vector<Isa> levels;
  for (const IsaLevel& level : kIsaLevels) {
    if (holds(level.isa)) levels.push_back(level.isa);
  }
  return levels;
}

inline std::vector<Isa> levels_of(IsaFamily family) {
  return levels_where([&](Isa level) { return family_of(level) == family; });
}

inline std::vector<Isa> levels_up_to(Isa top) {
  return levels_where([&](Isa level) { return includes(top, level); });
}

/// A CPU's level is the highest that its flags show. Those below need not be listed: logs often cut the list.
inline std::optional<Isa> level_of_flags(auto has_flag) {
  const std::vector<Isa> shown = levels_where([&](Isa level) {
    return std::ranges::any_of(about(level).flags,
                               [&](std::string_view flag) { return !flag.empty() && has_flag(flag); });
  });
  return shown.empty() ? std::nullopt : std::optional(shown.back());
}

}  // namespace opflake
