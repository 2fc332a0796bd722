#pragma once

#include <optional>
#include <string>

#include "storage/model/names.hpp"

namespace opflake {

/// Instruction set levels. Their order here serves for sorting alone: levels.hpp says which includes which.
enum class Isa { sse41, avx, avx2, avx512, avx512_vnni, avx512_bf16, amx, neon, sve, sve2 };
constexpr auto names_of(Isa) {
  return name_list("sse41", "avx", "avx2", "avx512", "avx512-vnni", "avx512-bf16", "amx", "neon", "sve", "sve2");
}

enum class Backend { onednn, native };
constexpr auto names_of(Backend) { return name_list("onednn", "native"); }

/// Where a test ran, as far as is known. Empty means unknown.
struct Machine {
  std::string cpu;         // model name
  std::string vendor;      // "intel", "amd", "arm", "apple", or as printed
  std::optional<Isa> isa;  // the level in effect: the CPU's own, or a cap below it
  std::string cap;         // the ISA cap as it was set, such as "ONEDNN_MAX_CPU_ISA=AVX2"
  std::optional<bool> onednn;
  std::string onednn_version;

  bool operator==(const Machine&) const = default;
};

/// Machine's name for the vendor that CPUID or lscpu gives.
inline std::string vendor_name(std::string_view id) {
  if (id == "GenuineIntel") return "intel";
  if (id == "AuthenticAMD") return "amd";
  return id == "ARM" ? "arm" : id == "Apple" ? "apple" : std::string(id);
}

/// Whether two attempts ran under the same conditions, as far as is known.
inline bool same_settings(const Machine& a, const Machine& b) {
  const bool same_cpu = a.cpu.empty() || b.cpu.empty() || a.cpu == b.cpu;
  const bool same_version =
      a.onednn_version.empty() || b.onednn_version.empty() || a.onednn_version == b.onednn_version;
  return same_cpu && same_version && (!a.isa || !b.isa || a.isa == b.isa) && a.cap == b.cap && a.onednn == b.onednn;
}

}  // namespace opflake
