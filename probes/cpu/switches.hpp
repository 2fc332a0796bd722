#pragma once

#include <map>
#include <string>
#include <string_view>

#include "storage/model/machine.hpp"

namespace opflake::cpu {

/// The environment variables with which libraries cap themselves at a level.
std::map<std::string, std::string> switches_for(Isa level);

constexpr std::string_view kBeyondSwitches =
    "switches do not reach MKL on AMD, ONNX Runtime, XLA's matmul and convolution, code that reads CPUID itself, or "
    "the vendor and cache sizes";

}  // namespace opflake::cpu
