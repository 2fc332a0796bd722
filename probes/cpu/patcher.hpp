#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "probes/cpu/tracee.hpp"

namespace opflake::cpu {

/// Makes this process and its descendants stop for their tracer whenever they map a file as code.
bool stop_at_code_mappings();

/// Turns the CPUID instructions of mapped files into faulting ones, in the tracee's private copy.
class Patcher {
 public:
  /// The program and its loader, which the kernel maps.
  void patch_after_exec(Tracee tracee);
  void patch_after_mmap(Tracee tracee);

 private:
  void patch(Tracee tracee, const std::string& path, std::uint64_t address, std::uint64_t size, std::uint64_t offset);
  const std::vector<std::uint64_t>& sites_in(const std::string& path);

  std::map<std::string, std::vector<std::uint64_t>> sites_;  // by the file's identity
};

}  // namespace opflake::cpu
