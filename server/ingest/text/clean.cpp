#include "server/ingest/text/clean.hpp"

#include <boost/locale/encoding_utf.hpp>

#include <algorithm>
#include <cstring>

#include "server/ingest/text/anchors.hpp"
#include "server/ingest/text/scan.hpp"

namespace opflake::ingest {
namespace {

// Removes a prefix of the given form, in which 9 stands for a digit and A for a letter.
template <std::size_t Size>
[[gnu::always_inline]] inline bool skip_form(std::string_view& line, const char (&form)[Size]) {
  if (line.size() < Size - 1) return false;
#pragma GCC unroll 20
  for (std::size_t i = 0; i < Size - 1; ++i) {
    if (form[i] == '9' ? !is_digit(line[i]) : form[i] == 'A' ? !is_letter(line[i]) : line[i] != form[i]) return false;
  }
  line.remove_prefix(Size - 1);
  return true;
}

bool skip_digits(std::string_view& line) {
  const std::size_t size = line.size();
  while (!line.empty() && is_digit(line.front())) line.remove_prefix(1);
  return line.size() < size;
}

bool skip_time(std::string_view& line) {
  if (!skip_form(line, "9999-99-99T99:99:99") && !skip_form(line, "99:99:99")) return false;
  if (skip(line, ".")) skip_digits(line);
  if (!skip(line, "Z")) skip_form(line, "+99:99");
  return true;
}

bool skip_gap(std::string_view& line) { return line.empty() || skip(line, " ") || skip(line, "\t"); }

// Each of these may leave the line part-way when it fails.
bool skip_bare_time(std::string_view& line) {
  if (!skip_time(line) || !skip_gap(line)) return false;
  // GitLab adds the stream's number.
  if (!skip_form(line, "99O ") && !skip_form(line, "99E ")) skip_form(line, "99O+");
  return true;
}

bool skip_bracketed(std::string_view& line) {
  if (skip(line, "[Step "))
    return skip_digits(line) && skip(line, "/") && skip_digits(line) && skip(line, "]") && skip_gap(line);
  if (skip(line, "[INFO]") || skip(line, "[info]")) return skip_gap(line);
  if (!skip(line, "[") || !(skip_form(line, "9999-99-99 99:99:99") || skip_time(line)) || !skip(line, "]"))
    return false;
  // TeamCity's downloaded logs have a status letter and an indent here.
  if (skip(line, " :\t") || skip_form(line, "A:\t")) line = trim_front(line);
  skip_gap(line);
  return true;
}

bool skip_syslog_date(std::string_view& line) {
  return (skip_form(line, "AAA 99 99:99:99") || skip_form(line, "AAA  9 99:99:99")) && skip_gap(line);
}

bool skip_docker_step(std::string_view& line) {
  return skip(line, "#") && skip_digits(line) && skip(line, " ") && skip_digits(line) && skip(line, ".") &&
         skip_digits(line) && skip_gap(line);
}

// `gh run view --log` puts the job and the step before the time.
bool skip_job_and_step(std::string_view& line) {
  const std::size_t tab = line.substr(0, 120).find('\t');
  if (tab == std::string_view::npos) return false;
  line = after(line.substr(tab + 1), "\t");
  skip(line, "\xEF\xBB\xBF");
  return line.size() > 10 && line[10] == 'T' && skip_bare_time(line);
}

// Returns the new end of the line.
char* remove_escapes(char* from, char* end) {
  char* to = from;
  while (from < end) {
    const std::size_t plain = before({from, end}, "\x1b").size();
    std::memmove(to, from, plain);
    to += plain;
    from += plain;
    if (from == end) break;
    const char kind = ++from < end ? *from++ : '\0';
    if (kind == '[') {
      while (from < end && *from >= ' ' && *from < '@') ++from;
    } else if (kind == ']' || kind == '_') {
      while (from < end && *from != '\a' && *from != '\x1b') ++from;
      if (from < end && *from == '\x1b') continue;
    } else if (kind != '(') {
      continue;
    }
    if (from < end) ++from;
  }
  return to;
}

// A log copied from a web page has no-break spaces.
char* soften_spaces(char* from, char* end) {
  char* to = from;
  while (from < end) {
    const bool hard = std::string_view(from, end).starts_with("\xC2\xA0");
    *to++ = hard ? ' ' : *from;
    from += hard ? 2 : 1;
  }
  return to;
}

bool may_report_failure(std::string_view line) {
  static constexpr Anchors kWords{"Fa",   "FAIL",   "rror",  "ismatch", "xpect", "NaN",
                                  "diff", "Assert", "fault", "Illegal", "NMSE"};
  return kWords.find(line) != 0 || line.starts_with("E ");
}

}  // namespace

std::string without_byte_order_mark(std::string bytes) {
  const bool big_endian = bytes.starts_with("\xFE\xFF");
  if (big_endian || bytes.starts_with("\xFF\xFE")) {
    std::u16string units(bytes.size() / 2 - 1, 0);
    std::memcpy(units.data(), bytes.data() + 2, 2 * units.size());
    std::string().swap(bytes);
    if (big_endian) std::ranges::transform(units, units.begin(), [](char16_t unit) { return __builtin_bswap16(unit); });
    return boost::locale::conv::utf_to_utf<char>(units);
  }
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  return bytes;
}

std::string valid_utf8(std::string text) {
  std::uint64_t bits = 0;
  std::size_t at = 0;
  for (std::uint64_t word = 0; at + sizeof word <= text.size(); at += sizeof word, bits |= word) {
    std::memcpy(&word, &text[at], sizeof word);
  }
  for (; at < text.size(); ++at) bits |= static_cast<unsigned char>(text[at]);
  if ((bits & 0x8080808080808080) == 0) return text;
  std::string valid;
  for (const char *next = text.data(), *end = next + text.size(); next < end;) {
    const char* start = next;
    if (boost::locale::utf::is_valid_codepoint(boost::locale::utf::utf_traits<char>::decode(next, end))) {
      valid.append(start, next);
    } else {
      next = start + 1;
    }
  }
  return valid;
}

CleanLines::CleanLines(std::string& log) : read_(log.data()), write_(read_), end_(read_ + log.size()) {}

bool CleanLines::next() {
  if (read_ >= end_) return false;
  const auto advance = [&](char*& found, char byte) {
    if (found == nullptr || found < read_) {
      found = static_cast<char*>(std::memchr(read_, byte, end_ - read_));
      if (found == nullptr) found = end_;
    }
    return found;
  };
  char* const start = read_;
  char* stop = std::min(advance(newline_, '\n'), advance(carriage_return_, '\r'));
  const bool coloured = advance(escape_, '\x1b') < stop;
  const bool hard_spaced = advance(hard_space_, '\xA0') < stop;
  char* following = stop;
  while (following < newline_ && *following == '\r') ++following;
  read_ = following == newline_ && following < end_ ? following + 1 : following;
  if (coloured) stop = remove_escapes(start, stop);
  if (hard_spaced) stop = soften_spaces(start, stop);
  const std::string_view line = strip_prefixes({start, stop});
  if (line.data() != write_ && !line.empty()) std::memmove(write_, line.data(), line.size());
  line_ = {write_, line.size()};
  write_ += line.size();
  if (write_ < end_) *write_++ = '\n';
  return true;
}

std::string_view CleanLines::strip_prefixes(std::string_view line) {
  ctest_number_ = 0;
  // Markdown's quote. pytest marks the failing source line with ">" too, but only one, and indented.
  quoted_ = line.starts_with('>') &&
            (quoted_ || (line.starts_with("> ") && (!line.starts_with(">  ") || (read_ < end_ && *read_ == '>'))));
  if (quoted_ && !skip(line, "> ")) skip(line, ">");
  const auto strip = [&line](auto prefix) {
    std::string_view rest = line;
    return prefix(rest) && (line = rest, true);
  };
  const auto ctest_prefix = [this](std::string_view& rest) {
    const std::string_view start = rest;
    skip_digits(rest);
    const std::string_view digits = start.substr(0, start.size() - rest.size());
    if (digits.size() > 6 || !skip(rest, ":") || !skip_gap(rest)) return false;
    if (ctest_number_ > 0) return true;
    for (char digit : digits) ctest_number_ = 10 * ctest_number_ + (digit - '0');
    return true;
  };
  if (!line.empty() && is_letter(line.front())) strip(skip_job_and_step);
  while (!line.empty()) {
    const char first = line.front();
    const bool stripped = is_digit(first) ? strip(skip_bare_time) || strip(ctest_prefix)
                          : first == '['  ? strip(skip_bracketed)
                          : first == '#'  ? strip(skip_docker_step)
                                          : strip(skip_syslog_date);
    if (!stripped) break;
  }
  return line;
}

std::string clean_text(std::string text) {
  const char* end = text.data();
  for (CleanLines lines(text); lines.next();) end = lines.line().data() + lines.line().size();
  text.resize(end - text.data());
  return text;
}

std::string_view without_error_margin(std::string_view line) {
  return line == "E" || line.starts_with("E  ") || line == "E " ? trim_front(line.substr(1)) : line;
}

std::string_view last_lines(std::string_view text, int count) {
  std::size_t at = text.size();
  while (count-- > 0 && at != 0 && at != std::string_view::npos) at = text.rfind('\n', at - 1);
  return at == std::string_view::npos ? text : text.substr(at);
}

std::string shorten(std::string_view text) {
  if (text.size() <= kLongestAttempt) return std::string(text);
  constexpr std::size_t kEdge = kLongestAttempt / 4;
  constexpr std::size_t kLongestLine = 4096;
  constexpr int kLinesOfContext = 8;
  // Whole lines only: a number cut in two would be misread.
  const std::size_t head = text.rfind('\n', kEdge) + 1;
  const std::size_t tail = std::min(text.find('\n', text.size() - kEdge), text.size());
  std::string kept(text.substr(0, head));
  bool lost = false;
  int context = 0;
  for (std::string_view middle = text.substr(head, tail - head); !middle.empty() && !lost;) {
    const std::string_view line = take_until(middle, '\n');
    const bool notable = may_report_failure(line.substr(0, kLongestLine));
    context = notable ? kLinesOfContext : context - 1;
    if (context <= 0 && line.size() <= kLongestLine) continue;
    lost = line.size() > kLongestLine || kept.size() > kLongestAttempt - kEdge;
    if (context > 0)
      kept.append(line.substr(0, line.size() > kLongestLine ? line.rfind(' ', kLongestLine) + 1 : line.size())) += '\n';
  }
  return kept.append(lost ? kFailuresDropped : kOutputDropped).append(text.substr(tail));
}

}  // namespace opflake::ingest
