#include "server/assess/records.hpp"

#include "storage/json/trial.hpp"

namespace opflake {

std::vector<rerun::Noise> records_in(const Failure& failure) try {
  constexpr std::string_view kMark = "opflake-record: ";
  std::vector<rerun::Noise> records;
  for (const Attempt& attempt : failure.attempts) {
    const std::string_view text = attempt.text;
    if (!attempt.passed && text.find(kMark) == std::string_view::npos) return {};
    for (std::size_t at = 0; (at = text.find(kMark, at)) != std::string_view::npos;) {
      at += kMark.size();
      records.push_back(json::from_text<rerun::Noise>(text.substr(at, text.find('\n', at) - at)));
      if (records.back().comparisons.empty()) return {};
    }
  }
  return records;
} catch (const InputError&) {
  return {};
}

}  // namespace opflake
