#include "server/ingest/assertions/complaints.hpp"

#include <algorithm>
#include <set>
#include <span>
#include <utility>

#include "server/ingest/text/scan.hpp"
#include "server/ingest/text/shorten.hpp"

namespace opflake::ingest {
namespace {

bool is_fault(Stop stop, std::string_view line) {
  if (stop != Stop::signal) return stop == Stop::illegal_instruction;
  return !has_any(line, {"bort", "ABRT", "terminate called", "crashed while", "134", "signal 6", "Timeout"});
}

bool asks_for_a_terabyte(std::string_view line) {
  const auto huge = [&](std::int64_t size) {
    return size >= 1'000'000'000'000 || has_any(line, {"TiB", "PiB", "EiB"});
  };
  return std::ranges::any_of(read_integers(after(line, "alloc")), huge);
}

// The words of the check that fails here, without what the test printed after it.
std::string wording_of(Lines lines) {
  constexpr std::size_t kLongest = 300;
  const std::string_view first = lines.line;
  if (!lines.is_heading())
    return std::string(before(has(first, "): ") ? after(first, "): ") : first, " has failed").substr(0, kLongest));
  // These name only the place, and give the check on the next line.
  std::string wording;
  for (int wanted = 1; wanted > 0 && lines.next() && !lines.starts_complaint();) {
    if (lines.line.empty() || starts_with_any(lines.line, {"Which is: ", "Error Trace:"})) continue;
    wording.append(before(lines.line, ", actual: ").substr(0, kLongest)) += ' ';
    if (wording == "Expected equality of these values: ") wanted += 2;
    if (wording != "Failed ") --wanted;
  }
  return wording;
}

}  // namespace

void Complaints::read(const Lines& lines) {
  if (lines.starts_complaint() ||
      ((!open_ || !all_.back().assertion) && starts_with_any(lines.line, {"assert ", "assertion "})))
    open(lines);
  if (all_.empty() && evidence_.quotes.size() < 3 &&
      has_any(lines.line, {"FAIL", "ailed", "rror", "ERR", "ismatch", "wrong"}))
    evidence_.quotes.push_back(clipped(lines.line));
  if (open_ && has_any(lines.line, {"C++ exception", "due to unexpected exception"}))
    all_.back() = {.line = lines.line, .assertion = false, .measured = all_.back().measured};
}

void Complaints::open(const Lines& lines) {
  const std::string_view type = lines.exception_type();
  // What a test logs of an exception that it handled is not why it failed.
  if (captured_ && !all_.empty() && !type.empty()) return;
  const bool assertion = (type.empty() && !lines.starts_abort()) ||
                         has_any(type, {"Assertion", "Gradcheck", "TestFailed"}) || type == "Failed";
  const bool measured = std::exchange(loose_figures_, false) && assertion;
  all_.push_back({.line = lines.line, .assertion = assertion, .measured = measured, .wording = wording_of(lines)});
  open_ = true;
}

void Complaints::begin_captured_output() {
  captured_ = true;
  open_ = false;
}

void Complaints::add_figures() { (open_ ? all_.back().measured : loose_figures_) = true; }

void Complaints::add_sign(Stop stop, std::string_view line) {
  if (!is_crash(stop)) {
    if (trouble_.empty()) trouble_ = line;
    // An assertion's text is the test's own, unless it passes on what the system logged. pytest-timeout reports through
    // one.
    constexpr std::size_t kTelltaleEnd = 48;
    if (!open_ && line.size() > kTelltaleEnd) logged_ = line.substr(line.size() - kTelltaleEnd);
    const bool relayed = (!logged_.empty() && has(line, logged_)) || line.starts_with("Failed: Timeout");
    if (open_ && all_.back().assertion && !relayed) return;
    if (open_) all_.back().has_sign = true;
    if (captured_ && !all_.empty()) return;
  }
  // A job that runs out of something goes on to abort or be killed; the first of those signs names the cause.
  const bool fault = is_fault(stop, line);
  const bool names_exception =
      terminating_ && !is_crash(stop) && evidence_.sign && evidence_.sign->stop == Stop::signal;
  const bool replaces = !evidence_.sign || (!fault_ && (fault || names_exception));
  terminating_ = has(line, "terminate called") || (terminating_ && !replaces);
  fault_ |= fault;
  if (replaces) evidence_.sign = Sign{stop, clipped(line)};
  if (stop == Stop::memory && asks_for_a_terabyte(line))
    evidence_.doubt = "The size that it asked for is beyond any machine, so computing it may be the fault.";
}

void Complaints::add_exit(ExitSign exit) {
  exit_ = std::move(exit.sentence);
  if (!exit.stop) return;
  const bool out_of_memory = exit.aborted && evidence_.sign && evidence_.sign->stop == Stop::memory;
  if (!evidence_.sign || (is_crash(*exit.stop) && !fault_ && !out_of_memory)) evidence_.sign = Sign{*exit.stop, exit_};
  fault_ |= is_crash(*exit.stop) && !exit.aborted;
}

void Complaints::finish(bool counts_rounds) {
  for (const Complaint& complaint : all_) {
    std::int64_t rounds = 0;
    if (counts_rounds && scan(complaint.line, "^AssertionError: {}$", &rounds) && rounds > 0)
      evidence_.repeats = rounds;
  }
  // A check that fails in each round of a loop is one check.
  std::set<std::pair<std::string_view, std::string>> seen;
  for (const Complaint& complaint : all_) {
    const std::string_view place = complaint.line.substr(0, complaint.line.find(": "));
    std::string words = without_figures(complaint.wording);
    if (seen.emplace(place, words).second) evidence_.checks.push_back(std::move(words));
  }
  if (!all_.empty()) evidence_.quotes.clear();
  note_unmeasured();
  if (evidence_.sign) weigh_sign();
  if (!evidence_.sign && !trouble_.empty()) evidence_.quotes.push_back(clipped(trouble_));
  if (!exit_.empty()) evidence_.quotes.insert(evidence_.quotes.begin(), exit_);
}

void Complaints::note_unmeasured() {
  for (const Complaint& complaint : all_) {
    // It only adds context to another assertion.
    const bool wrapper = complaint.line.starts_with("Exception") ||
                         (complaint.line.starts_with("Assertion") && &complaint != &all_.back());
    if (complaint.measured || (wrapper && !evidence_.comparisons.empty())) continue;
    (complaint.assertion ? evidence_.unmeasured : evidence_.exception) = clipped(complaint.line);
    if (!has(complaint.line, trim(complaint.wording))) evidence_.quotes = {clipped(trim(complaint.wording))};
  }
}

void Complaints::weigh_sign() {
  if (is_crash(evidence_.sign->stop)) {
    // A test program may abort on purpose after a failed comparison.
    if (!fault_ && !evidence_.comparisons.empty()) evidence_.unmeasured = std::exchange(evidence_.sign, {})->line;
    return;
  }
  // A check that a server started is explained by the system's word, just before, that its port was taken.
  for (Complaint& complaint : has(evidence_.sign->line, "ddress already in use") ? all_ : std::span<Complaint>()) {
    complaint.has_sign |=
        !complaint.measured && has_any(complaint.wording, {"Start", "start", "erver", "Bind", "bind", "isten"});
  }
  // The infrastructure is at fault only if some complaint says so, and so does every failed assertion.
  const bool blamed = std::ranges::any_of(all_, &Complaint::has_sign);
  const auto unexplained = [](const Complaint& complaint) { return complaint.assertion && !complaint.has_sign; };
  if ((!all_.empty() && !blamed) || std::ranges::any_of(all_, unexplained)) return evidence_.sign.reset();
  // A status code that was compared is no numerical result.
  if (blamed)
    std::erase_if(evidence_.comparisons, [](const Comparison& found) { return found.integers && !found.total; });
  if (!evidence_.comparisons.empty()) evidence_.sign.reset();
}

}  // namespace opflake::ingest
