// Any text as an op case or a line of oneDNN's: it is refused with an InputError, or gives a case that reads back.

#include <cstdint>
#include <cstdlib>

#include "probes/spec/case.hpp"
#include "probes/spec/onednn_line.hpp"
#include "storage/model/errors.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace opflake;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  if (const auto line = spec::convert_onednn_line(text); line && !line->opcase.empty()) spec::parse_case(line->opcase);
  std::string written;
  try {
    written = spec::case_text(spec::parse_case(text));
  } catch (const InputError&) {
    return 0;
  }
  if (spec::case_text(spec::parse_case(written)) != written) std::abort();
  return 0;
}
