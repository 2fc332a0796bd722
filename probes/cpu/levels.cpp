#include "probes/cpu/levels.hpp"

#include <algorithm>
#include <stdexcept>

#include "probes/cpu/features.hpp"
#include "storage/model/levels.hpp"

namespace opflake::cpu {
namespace {

bool host_has_flag(std::string_view flag) {
  const auto feature = std::ranges::find(known_features(), flag, &Feature::flag);
  return feature != known_features().end() && host_has(*feature);
}

// A flag does not say that the system saves the wider registers, and some virtual machines give AVX2 without FMA.
// These are the features that probes/ops/math compiles each module with.
bool host_runs(std::optional<Isa> kernel_module) {
  if (kernel_module == Isa::avx) return __builtin_cpu_supports("avx");
  if (kernel_module == Isa::avx2) return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (kernel_module == Isa::avx512) {
    return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512vl");
  }
  return kernel_module.has_value();
}

}  // namespace

std::vector<Isa> host_levels() {
  const std::optional<Isa> top = level_of_flags(host_has_flag);
  if (!top) throw std::runtime_error("this CPU lacks SSE4.1, the lowest ISA level");
  std::vector<Isa> levels = levels_up_to(*top);
  levels.erase(std::ranges::find_if(levels, [](Isa level) { return !host_runs(about(level).kernel_module); }),
               levels.end());
  return levels;
}

}  // namespace opflake::cpu
