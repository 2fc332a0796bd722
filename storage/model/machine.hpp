#pragma once

#include <optional>
#include <string>

#include "storage/model/names.hpp"

namespace opflake {

/// x86-64 instruction set levels; each includes those before it.
enum class Isa { sse41, avx, avx2, avx512, avx512_vnni, avx512_bf16, amx };
constexpr auto names_of(Isa) {
  return name_list("sse41", "avx", "avx2", "avx512", "avx512-vnni", "avx512-bf16", "amx");
}

enum class Backend { onednn, native };
constexpr auto names_of(Backend) { return name_list("onednn", "native"); }

/// Where a test ran, as far as is known. Empty means unknown.
struct Machine {
  std::string cpu;         // model name
  std::string vendor;      // "intel", "amd", or as printed
  std::optional<Isa> isa;  // the level in effect: the CPU's own, or a cap below it
  std::string cap;         // the ISA cap as it was set, such as "ONEDNN_MAX_CPU_ISA=AVX2"
  std::optional<bool> onednn;
  std::string onednn_version;

  bool operator==(const Machine&) const = default;
};

}  // namespace opflake
