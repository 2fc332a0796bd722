#pragma once

#include <string>
#include <string_view>

#include "storage/model/evidence.hpp"
#include "storage/model/finding.hpp"

namespace opflake::analysis {

/// "avx2 (ONEDNN_MAX_CPU_ISA=AVX2), oneDNN on"
std::string describe_machine(const Machine& machine);

/// The lines of the text around `line`, or its last lines.
std::string excerpt_of(std::string_view text, std::string_view line);

/// The op, the dtype and the assertion's words, without its numbers or the test's name. After " @" comes a digest of
/// every failed check's source, which tells two assertions of one test apart.
std::string signature_of(const Finding& finding, const Evidence& evidence);

}  // namespace opflake::analysis
