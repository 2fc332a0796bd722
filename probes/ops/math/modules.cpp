#include "probes/ops/math/modules.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "probes/cpu/levels.hpp"
#include "server/system/files.hpp"

namespace opflake::ops {

const Level& level_module(Isa isa) {
  const auto path = install_root() / fmt::format("lib/opflake/native-{}.so", name_of(std::min(isa, Isa::avx512)));
  void* module = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = module ? ::dlsym(module, "opflake_level") : nullptr;
  if (!entry) throw std::runtime_error(::dlerror());
  return *reinterpret_cast<const Level* (*)()>(entry)();
}

const Level& best_module() {
  static const Level& best = level_module(cpu::host_levels().back());
  return best;
}

}  // namespace opflake::ops
