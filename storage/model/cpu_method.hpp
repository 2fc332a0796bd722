#pragma once

#include "storage/model/names.hpp"

namespace opflake::cpu {

/// How a command comes to see a profile. `native` is for the host's own.
enum class Method { native, faulting, patching, switches, emulation };
constexpr auto names_of(Method) { return name_list("native", "faulting", "patching", "switches", "emulation"); }

}  // namespace opflake::cpu
