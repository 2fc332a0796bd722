#include "server/ingest/assertions/lines.hpp"

#include "server/ingest/text/clean.hpp"
#include "server/ingest/text/scan.hpp"

namespace opflake::ingest {

bool Lines::next() {
  if (rest.empty()) return false;
  raw = take_until(rest, '\n');
  const std::string_view trimmed = trim(raw);
  line = without_error_margin(trimmed);
  in_margin = line.size() < trimmed.size();
  return true;
}

bool Lines::starts_complaint() const {
  // As GoogleTest, Catch2 and Boost.Test report a failed check.
  return !exception_type().empty() || line.ends_with(": Failure") || line.ends_with("FAILED:") ||
         line.starts_with("assertion ") || has_any(line, {"): error: ", "): fatal error: ", "): error in \""});
}

std::string_view Lines::exception_type() const {
  const std::string_view type = leading_name(line);
  if (type == "Error" || (type.size() < line.size() && line[type.size()] != ':')) return {};
  const bool named =
      type.ends_with("Error") || type.ends_with("Exception") || type == "Failed" || type.ends_with(".Fail");
  return named ? type : std::string_view();
}

}  // namespace opflake::ingest
