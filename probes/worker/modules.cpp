#include "probes/worker/modules.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "probes/cpu/levels.hpp"
#include "server/system/files.hpp"
#include "storage/model/levels.hpp"

namespace opflake::worker {

const ops::Level& level_module(Isa isa) {
  const std::optional<Isa> kernels = about(isa).kernel_module;
  if (!kernels) throw std::runtime_error(why_unavailable(isa));
  const auto path = install_root() / fmt::format("lib/opflake/native-{}.so", name_of(*kernels));
  void* module = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = module ? ::dlsym(module, "opflake_level") : nullptr;
  if (!entry) throw std::runtime_error(::dlerror());
  return *reinterpret_cast<const ops::Level* (*)()>(entry)();
}

const ops::Level& best_module() {
  static const ops::Level& best = level_module(cpu::host_levels().back());
  return best;
}

}  // namespace opflake::worker
