// Any bytes as an upload: they are read and judged, or refused with an InputError.

#include <cstdint>
#include <cstdlib>

#include "server/analysis/log/judge.hpp"
#include "server/ingest/assertions/evidence.hpp"
#include "server/ingest/text/clean.hpp"
#include "server/ingest/upload.hpp"
#include "storage/model/errors.hpp"

namespace opflake {
namespace {

void check(const Failure& failure) {
  std::vector<Evidence> evidence;
  for (const Attempt& attempt : failure.attempts) evidence.push_back(ingest::read_evidence(failure.test, attempt));
  const Finding finding = analysis::judge_log(failure, evidence);
  for (const std::string& text :
       {finding.test, finding.excerpt, finding.signature, finding.verdict.summary, finding.verdict.next_step}) {
    if (ingest::valid_utf8(text) != text) std::abort();
  }
  if (finding.verdict.cleared || finding.verdict.summary.empty() || finding.signature.empty()) std::abort();
  if (finding.advice && finding.verdict.severity != Severity::rounding) std::abort();
}

}  // namespace
}  // namespace opflake

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    const opflake::Report report = opflake::ingest::read_upload(std::string(data, data + size));
    if (report.counts.failed < 0 || report.counts.skipped < 0 || report.counts.total < 0) std::abort();
    for (const opflake::Failure& failure : report.failures) {
      if (failure.opcase.empty()) opflake::check(failure);
    }
  } catch (const opflake::InputError&) {
    return 0;
  }
  return 0;
}
