#include "probes/cpu/switches.hpp"

#include "storage/model/levels.hpp"

namespace opflake::cpu {
namespace {

struct Switch {
  std::string_view variable;
  std::string_view SwitchValues::* value;
  std::string_view prefix;
};

constexpr Switch kSwitches[] = {{"ONEDNN_MAX_CPU_ISA", &SwitchValues::onednn},
                                {"ATEN_CPU_CAPABILITY", &SwitchValues::aten},
                                {"FBGEMM_ENABLE_INSTRUCTIONS", &SwitchValues::fbgemm},
                                {"MKL_ENABLE_INSTRUCTIONS", &SwitchValues::mkl},
                                {"OPENBLAS_CORETYPE", &SwitchValues::openblas},
                                {"XLA_FLAGS", &SwitchValues::xla, "--xla_cpu_max_isa="},
                                {"GLIBC_TUNABLES", &SwitchValues::glibc, "glibc.cpu.hwcaps="}};

}  // namespace

std::map<std::string, std::string> switches_for(Isa level) {
  std::map<std::string, std::string> variables;
  for (const Switch& row : kSwitches) {
    const std::string_view value = about(level).switches.*row.value;
    if (!value.empty()) variables.emplace(row.variable, std::string(row.prefix).append(value));
  }
  for (auto above = level_above(level); above; above = level_above(*above)) {
    if (const std::string_view targets = about(*above).numpy_targets; !targets.empty()) {
      std::string& disabled = variables["NPY_DISABLE_CPU_FEATURES"];
      disabled.append(disabled.empty() ? "" : ",").append(targets);
    }
  }
  return variables;
}

}  // namespace opflake::cpu
