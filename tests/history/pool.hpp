#pragma once

#include <string>
#include <vector>

#include "server/analysis/history/history.hpp"

namespace opflake::test {

inline analysis::Setup machine_in_pool(std::string cpu, std::string vendor, Isa isa, bool onednn) {
  return {{.cpu = std::move(cpu), .vendor = std::move(vendor), .isa = isa, .onednn = onednn}, "unit"};
}

/// Six machines, among which no two of ISA level, vendor and oneDNN go together.
inline std::vector<analysis::Setup> mixed_pool() {
  return {machine_in_pool("Xeon E5-2620 v2", "intel", Isa::avx, true),
          machine_in_pool("Xeon E5-2620 v3", "intel", Isa::avx2, true),
          machine_in_pool("Xeon Gold 6148", "intel", Isa::avx512, true),
          machine_in_pool("EPYC 7551", "amd", Isa::avx2, false),
          machine_in_pool("EPYC 9654", "amd", Isa::avx512_bf16, true),
          machine_in_pool("Xeon Platinum 8175M", "intel", Isa::avx512, false)};
}

}  // namespace opflake::test
