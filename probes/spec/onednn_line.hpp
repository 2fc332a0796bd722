#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace opflake::spec {

struct ConvertedLine {
  std::string op;                  // canonical; empty where the primitive has no op
  std::string opcase;              // JSON; empty where the line cannot be replayed, and then `notes` says why
  std::vector<std::string> notes;  // sentences on what the case does not honour; they are in the case too
};

/// The op case for an ONEDNN_VERBOSE execution line of any version, or for a benchdnn command or `__REPRO:` line.
/// Nothing for any other line. Text before the marker is skipped, and equal problems give equal bytes. Never throws.
std::optional<ConvertedLine> convert_onednn_line(std::string_view line);

constexpr std::size_t kMostProblems = 1000;

/// The distinct problems in a text's lines, in order. Throws LimitError past kMostProblems.
std::vector<ConvertedLine> convert_onednn_lines(std::string_view text);

}  // namespace opflake::spec
