#include "server/analysis/log/describe.hpp"

#include <boost/crc.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

namespace opflake::analysis {
namespace {

bool is_name_part(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

// Numbers and addresses become "#"; digits inside a word, as in "float32" or "avx512", stay.
std::string mask_numbers(std::string_view text) {
  const auto continues_number = [&](std::size_t i) {
    const bool exponent_sign = text[i - 1] == 'e' && (text[i] == '-' || text[i] == '+');
    return is_name_part(text[i]) || text[i] == '.' || exponent_sign;
  };
  std::string masked;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (std::isdigit(static_cast<unsigned char>(text[i])) == 0 || (i > 0 && is_name_part(text[i - 1]))) {
      masked += text[i];
      continue;
    }
    while (i + 1 < text.size() && continues_number(i + 1)) ++i;
    if (masked.ends_with('-')) masked.pop_back();
    masked += '#';
  }
  return masked;
}

// Cuts at a character's start.
std::string_view first_bytes(std::string_view text, std::size_t size) {
  while (size < text.size() && size > 0 && (text[size] & 0xC0) == 0x80) --size;
  return text.substr(0, size);
}

std::string_view assertion_words(std::string_view excerpt) {
  std::string_view words = excerpt.substr(0, excerpt.find_first_of("\n{"));
  for (const std::string_view lead : {"E ", "AssertionError: "}) {
    if (words.starts_with(lead)) words.remove_prefix(lead.size());
    words.remove_prefix(std::min(words.find_first_not_of(' '), words.size()));
  }
  return words;
}

std::string_view cause_in_words(const Evidence& evidence) {
  if (evidence.sign) return name_of(evidence.sign->stop);
  if (!evidence.comparisons.empty()) return assertion_words(evidence.comparisons.front().excerpt);
  if (!evidence.exception.empty()) return evidence.exception;
  return evidence.unmeasured.empty() ? "no figures" : std::string_view(evidence.unmeasured);
}

}  // namespace

std::string describe_machine(const Machine& machine) {
  std::vector<std::string> parts;
  if (!machine.cpu.empty()) parts.push_back(machine.cpu);
  if (machine.isa) parts.emplace_back(name_of(*machine.isa));
  if (!machine.cap.empty()) parts.push_back(machine.cap);
  if (machine.onednn) parts.emplace_back(*machine.onednn ? "oneDNN on" : "oneDNN off");
  if (!machine.onednn_version.empty()) parts.push_back("oneDNN " + machine.onednn_version);
  return parts.empty() ? "the default settings" : fmt::format("{}", fmt::join(parts, ", "));
}

std::string excerpt_of(std::string_view text, std::string_view line) {
  constexpr std::size_t kLongest = 1500;
  const std::size_t found = line.empty() ? std::string_view::npos : text.find(first_bytes(line, 60));
  const std::size_t middle = std::min(found, text.size());
  const std::size_t lead = found == std::string_view::npos ? kLongest : kLongest / 3;
  std::size_t start = middle > lead ? text.find('\n', middle - lead) : 0;
  if (start > middle) start = text.rfind('\n', middle) + 1;
  text = first_bytes(text.substr(start), kLongest);
  text = text.substr(0, text.find_last_not_of(" \n") + 1);
  return std::string(text.substr(std::min(text.find_first_not_of('\n'), text.size())));
}

std::string signature_of(const Finding& finding, const Evidence& evidence) {
  std::string signature;
  for (const std::string_view part : {std::string_view(finding.op), finding.dtype ? name_of(*finding.dtype) : "",
                                      std::string_view(finding.pattern)}) {
    if (!part.empty()) signature.append(part) += ' ';
  }
  signature += mask_numbers(first_bytes(cause_in_words(evidence), 160));
  // Not in cause_in_words(), where it would change the stored signatures that have only an op or a dtype.
  if (signature.empty()) signature = "figures alone";
  if (evidence.checks.empty()) return signature;
  boost::crc_32_type digest;
  for (const std::string& check : evidence.checks) digest.process_bytes(check.c_str(), check.size() + 1);
  return fmt::format("{} @{:08x}", signature, digest.checksum());
}

}  // namespace opflake::analysis
