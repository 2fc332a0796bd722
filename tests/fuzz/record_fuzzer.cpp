// Any text as a failure with the plugin's record in it: it is masked, stored and judged, and only rounding is cleared.

#include <cstdint>
#include <cstdlib>

#include "server/assess/assess.hpp"
#include "server/ingest/text/clean.hpp"
#include "storage/json/records.hpp"
#include "storage/secrets/mask.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace opflake;
  const Failure sent{"test_matmul", {{.text = ingest::valid_utf8(std::string(data, data + size))}}};
  const Finding finding = assess(json::from_text<Failure>(masked(json::to_text(sent)))).finding;
  if (finding.verdict.cleared && finding.verdict.severity != Severity::rounding) std::abort();
  json::from_text<Finding>(json::to_text(finding));
  return 0;
}
