// Any text as two printed tensors: they are read, and their difference is weighed.

#include <cstdint>
#include <cstdlib>

#include "server/analysis/log/weigh.hpp"
#include "server/ingest/assertions/formats.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace opflake;
  std::vector<PrintedTensor> tensors;
  for (ingest::Lines lines{.rest = {reinterpret_cast<const char*>(data), size}}; tensors.size() < 2 && lines.next();) {
    PrintedTensor tensor = ingest::read_tensor(lines.line.substr(lines.line.find(':') + 1), lines);
    if (!tensor.values.empty()) tensors.push_back(std::move(tensor));
  }
  if (tensors.size() < 2) return 0;
  const analysis::Weighing weighing = analysis::weigh({.expected = tensors[0], .actual = tensors[1]}, {}, {});
  // With no figure beside them, only whole tensors can show that all of an error is small.
  if (weighing.claim.shows == analysis::Shows::looks_like_rounding && !(tensors[0].complete && tensors[1].complete))
    std::abort();
  return 0;
}
