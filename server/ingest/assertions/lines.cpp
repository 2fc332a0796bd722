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

namespace {

// Rust's panic, whose message is on the same line or the next.
std::string_view panic_message(const Lines& lines) {
  if (!lines.line.starts_with("thread '") || !has(lines.line, " panicked at ")) return {};
  return lines.line.ends_with(':') ? before(trim_front(lines.rest.substr(0, 300)), "\n") : lines.line;
}

bool is_runtime_panic(std::string_view message) {
  return has_any(message, {"out of bounds", "out of range for", "attempt to ", "::unwrap()", "not implemented",
                           "unreachable code"});
}

// "── Failure ('test-solve.R:2:45'): sums agree ──", "-- 1. Error: sums agree (@test-solve.R#2) --"
bool is_testthat_heading(std::string_view line, std::string_view kind) {
  return has(line.substr(0, 24), kind) && has_any(line, {".R:", ".R#", ".r:", ".r#"}) && has_any(line, {"): ", "(@"});
}

}  // namespace

bool Lines::is_heading() const {
  return line.ends_with(": Failure") || line.ends_with("FAILED:") ||
         (line.ends_with(':') && has(line, ".go:") && !has(line, " ")) ||
         (line.ends_with(':') && !panic_message(*this).empty()) ||
         has_any(line, {"Test Failed at ", "Error During Test at "}) || is_testthat_heading(line, "Failure") ||
         is_testthat_heading(line, "Error");
}

bool Lines::starts_check() const {
  if (!has(line, ":") && !has(line, "Test Failed")) return false;
  const std::string_view place = before(line, " ");
  return (is_heading() && !starts_abort()) || (place.ends_with(':') && has(place, ".go:")) ||
         (!panic_message(*this).empty() && !starts_abort()) || starts_with_any(line, {"ERR: ", "Abort at "}) ||
         has_any(line, {"): error: ", "): fatal error: ", "): error in \"", ": assertion failed: ", ": ERROR: CHECK",
                        " ERROR: REQUIRE"});
}

bool Lines::starts_abort() const {
  return line.starts_with("panic: ") || is_runtime_panic(panic_message(*this)) || is_testthat_heading(line, "Error") ||
         has_any(line, {"Error During Test at ", "ERROR: test case THREW"});
}

std::string_view Lines::exception_type() const {
  const std::string_view type = leading_name(line);
  if (type == "Error" || (type.size() < line.size() && line[type.size()] != ':')) return {};
  const bool named =
      type.ends_with("Error") || type.ends_with("Exception") || type == "Failed" || type.ends_with(".Fail");
  return named ? type : std::string_view();
}

}  // namespace opflake::ingest
