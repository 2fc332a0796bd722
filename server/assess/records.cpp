#include "server/assess/records.hpp"

#include "storage/json/trial.hpp"

namespace opflake {

namespace {

constexpr std::string_view kMark = "opflake-record: ";

}  // namespace

std::string record_line(rerun::Noise measurement) {
  for (rerun::TrialComparison& comparison : measurement.comparisons) comparison.shown.reset();
  return std::string(kMark) + json::to_text(measurement);
}

rerun::Records records_in(const Failure& failure) {
  rerun::Records records;
  for (const Attempt& attempt : failure.attempts) {
    const std::string_view text = attempt.text;
    records.cover_every_attempt &= attempt.passed || text.find(kMark) != std::string_view::npos;
    for (std::size_t at = 0; (at = text.find(kMark, at)) != std::string_view::npos;) {
      at += kMark.size();
      try {
        records.measurements.push_back(json::from_text<rerun::Noise>(text.substr(at, text.find('\n', at) - at)));
      } catch (const InputError&) {
        records.cover_every_attempt = false;
      }
    }
  }
  return records;
}

}  // namespace opflake
