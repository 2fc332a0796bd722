#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace opflake::cpu {

enum class LscpuKey { model_name, vendor, family, model, stepping, flags, l1d, l2, l3, implementer, part };

struct LscpuField {
  LscpuKey key;
  std::string value;
  bool continues = false;  // the flags of the line before, and takes their place
};

/// Reads the lines of lscpu and of /proc/cpuinfo, from x86-64 or Arm, among any other lines.
class LscpuReader {
 public:
  std::optional<LscpuField> read(std::string_view line);

 private:
  // A terminal wraps the flags between words or inside one, so both readings are kept.
  std::string spaced_;
  std::string joined_;
};

/// The words of a list of flags, in lower case. NumPy and OpenCV mark a feature that they dispatch to with "*", which
/// is dropped, and one that the CPU lacks with "?", which stays.
std::set<std::string, std::less<>> flags_in(std::string_view list);

}  // namespace opflake::cpu
