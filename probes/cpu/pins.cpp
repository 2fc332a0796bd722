#include "probes/cpu/pins.hpp"

#include <re2/re2.h>
#include <unistd.h>

#include <cstdlib>

namespace opflake::cpu {
namespace {

struct Pin {
  std::string variable;
  std::string setting;
  std::string rest;  // of the variable's value

  std::string text() const { return variable + '=' + setting; }
};

std::vector<Pin> find_pins(std::span<const std::string> words) {
  static const RE2 kWhole(
      "((?:ONEDNN|DNNL|MKLDNN)_(?:MAX_CPU_ISA|CPU_ISA_HINTS)|ATEN_CPU_CAPABILITY|(?:FBGEMM|MKL)_ENABLE_INSTRUCTIONS|"
      "MKL_CBWR|MKL_DEBUG_CPU_TYPE|OPENBLAS_CORETYPE|BLIS_ARCH_TYPE|NPY_(?:DIS|EN)ABLE_CPU_FEATURES|"
      "OPENCV_CPU_DISABLE|LIBXSMM_TARGET)=(.+)");
  static const RE2 kTunable(R"((GLIBC_TUNABLES)=(.*?)(glibc\.cpu\.hwcaps=[^:]*):?(.*))");
  static const RE2 kFlag(R"((XLA_FLAGS)=(.*?)(--xla_cpu_max_isa=\S*) *(.*))");
  std::vector<Pin> pins;
  for (const std::string& word : words) {
    if (word.starts_with("MKL_CBWR=AUTO")) continue;  // follows the CPU
    Pin pin;
    std::string behind;
    if (RE2::FullMatch(word, kWhole, &pin.variable, &pin.setting) ||
        RE2::FullMatch(word, kTunable, &pin.variable, &pin.rest, &pin.setting, &behind) ||
        RE2::FullMatch(word, kFlag, &pin.variable, &pin.rest, &pin.setting, &behind)) {
      pin.rest += behind;
      pins.push_back(std::move(pin));
    }
  }
  return pins;
}

std::vector<std::string> environment_entries() {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry; ++entry) entries.emplace_back(*entry);
  return entries;
}

}  // namespace

std::vector<std::string> pins_among(std::span<const std::string> words) {
  std::vector<std::string> texts;
  for (const Pin& pin : find_pins(words)) texts.push_back(pin.text());
  return texts;
}

std::vector<std::string> pins_in_environment() { return pins_among(environment_entries()); }

std::vector<std::string> drop_pins() {
  std::vector<std::string> dropped;
  // Again and again, since a variable can hold a setting twice, as one that as-cpu has added to does.
  for (std::vector<Pin> pins; !(pins = find_pins(environment_entries())).empty();) {
    for (const Pin& pin : pins) {
      ::unsetenv(pin.variable.c_str());
      if (!pin.rest.empty()) ::setenv(pin.variable.c_str(), pin.rest.c_str(), 1);
      dropped.push_back(pin.text());
    }
  }
  return dropped;
}

}  // namespace opflake::cpu
