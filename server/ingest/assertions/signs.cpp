#include "server/ingest/assertions/signs.hpp"

#include <fmt/format.h>
#include <re2/re2.h>
#include <re2/set.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "server/ingest/text/scan.hpp"

namespace opflake::ingest {
namespace {

constexpr int kShellSignalBase = 128;
constexpr int kStatusOfTimeout = 124;  // coreutils' `timeout` exits with it

struct SignForm {
  Stop stop;
  const char* pattern;
  std::array<int, 3> signals{};  // that a process dies of for this reason

  std::string whole_pattern() const {
    std::string whole = pattern;
    for (const int signal : signals) {
      if (signal != 0)
        whole += fmt::format(R"(|(?i:(exit|error) (code|status):? ({0}|-{1})|signal:? {1})\b)",
                             kShellSignalBase + signal, signal);
    }
    return whole;
  }
};

// The first that matches decides: a process that runs out of memory goes on to abort, and one that times out is killed.
constexpr SignForm
    kSignForms
        [] =
            {
                {Stop::illegal_instruction,
                 R"((?i:illegal (hardware )?instruction)|\bSIGILL\b|\*\*\*Exception: Illegal|(\(|\*\*\*|^Exit Code: )ILLEGAL\b|illegal opcode|(?i:(exit|error) (code|status):? -1073741795|0xC000001D)\b)",
                 {SIGILL}},
                {Stop::signal,
                 R"((?i:segmentation (fault|violation))|\bSIG(SEGV|BUS|FPE)\b|\*\*\*Exception: (SegFault|Numerical|Bus)|(\(|\*\*\*|^Exit Code: )(SEGFAULT|NUMERICAL)\b|Bus error|Floating point exception|(?i:access violation)|(?i:(exit|error) (code|status):? -1073741819|0xC0000005)\b)",
                 {SIGSEGV, SIGBUS, SIGFPE}},
                {Stop::signal,
                 R"(ERROR: \w+Sanitizer|SUMMARY: (Address|Leak|Thread|Memory)Sanitizer|double free or corruption|free\(\): invalid|malloc\(\): |stack smashing detected|illegal memory access)"},
                {Stop::memory,
                 R"((?i:out of memory|out-of-memory|cannot allocate memory|can't allocate memory|failed to allocate|unable to allocate|not enough memory|oom-kill)|\bOOM(Killed| when)|OutOfMemoryError|\bMemoryError\b|std::bad_alloc|RESOURCE_EXHAUSTED|ResourceExhaustedError|_ALLOC_FAILED|cudaErrorMemoryAllocation|_OUT_OF_(HOST_|DEVICE_)?MEMORY|Insufficient memory)"},
                {Stop::disk,
                 R"((?i:no space left on device|disk quota exceeded|not enough space on the disk)|\bENOSPC\b)"},
                {Stop::network,
                 R"((?i:could not resolve host|temporary failure (in name resolution|resolving)|name or service not known|network is unreachable|no route to host|connection (timed out|reset by peer|refused|aborted)|read timed out|max retries exceeded|tls handshake timeout|remote end closed connection|urlopen error|URL fetch failure|getaddrinfo failed|failed to connect to|address already in use|toomanyrequests|\b50[234]:? (bad gateway|service unavailable|gateway time)|HTTP 000 connection failed)|curl: \((6|7|18|28|35|52|56)\)|fatal: early EOF|error: RPC failed|HTTP Error (5\d\d|429|408)|\b(5\d\d Server|429 Client) Error|returned error: (5\d\d|429)|\b(ConnectionError|ConnectTimeout|ReadTimeout|IncompleteRead|ECONNRESET|ETIMEDOUT)\b)"},
                {Stop::device,
                 R"(devices? (is/)?are busy or unavailable|no CUDA-capable device|No CUDA GPUs are available|Found no NVIDIA driver|driver version is insufficient|CUDA_ERROR_NO_DEVICE|uncorrectable ECC error|GPU is lost)"},
                {Stop::timeout,
                 R"((\*\*\*|^Exit Code: |^\d+ - .* \()Timeout|^TIMEOUT(: | in )|Failed: Timeout|\+{3} Timeout \+{3}|^TIMEOUT \[|^Timeout \(\d+:\d\d:\d\d\)!|(?i:(test|build|job|step|action|command|process)\b.{0,200} timed out|exceeded the maximum execution time|too long with no output|execution took longer than|timeout has been exceeded|ran longer than the maximum time|execution timeout|nested steps due to timeout)|TimeoutExpired|(?i:exit (code|status):? 124)\b)"},
                {Stop::runner_lost,
                 R"((?i:runner has received a shutdown signal|lost communication with the server|the operation was canceled|agent (was removed|went offline|lost)|stopped hearing from agent|system failure\))|ChannelClosedException|\bSIG(KILL|TERM)\b|(^|\d +)Killed( |$)|killed by signal: Killed|Killed signal terminated|Subprocess killed|Child killed|\] Error 137)",
                 {SIGKILL, SIGTERM}},
                {Stop::signal,
                 R"(Fatal Python error|\bSIGABRT\b|\(core dumped\)|(^|\d +)Aborted( |$)|(Subprocess|Child) aborted|\*\*\*Exception|terminate called|crashed while running|due to a fatal error condition)",
                 {SIGABRT}},
};

const RE2::Set& sign_set() {
  static const RE2::Set set = [] {
    RE2::Set forms(RE2::Latin1, RE2::UNANCHORED);
    for (const SignForm& form : kSignForms) forms.Add(form.whole_pattern(), nullptr);
    forms.Compile();
    return forms;
  }();
  return set;
}

template <class Test>
StopKinds deaths_where(std::string_view text, Test counts) {
  StopKinds deaths;
  while (!text.empty()) {
    const std::string_view line = trim(take_until(text, '\n'));
    const auto stop = read_sign(line);
    if (stop && counts(line)) (is_crash(*stop) ? deaths.crash : deaths.infrastructure) = true;
  }
  return deaths;
}

}  // namespace

std::optional<Stop> read_sign(std::string_view line) {
  std::vector<int> forms;
  if (line.size() < 6 || !sign_set().Match(line.substr(0, 4096), &forms)) return std::nullopt;
  const Stop stop = kSignForms[std::ranges::min(forms)].stop;
  // A command, or a test that waited for this trouble in vain, only names it.
  if (starts_with_any(line, {"+ ", "$ ", "Expected", "Regex: "}) ||
      has_any(line, {" not raised", "DID NOT RAISE", "\" does not match \""}))
    return std::nullopt;
  // The program says that it is getting past it.
  const bool passing =
      has_any(line.substr(0, 80), {"WARN", "Warning", "warning"}) || has_any(line, {"Retrying", "retrying"});
  // An assertion's own text may hold any words.
  static const RE2 asserts(R"((?i:assert|^expect|\bexpected:|did not (equal|match)|\bwant\b)| [!=]= |_test\.go:\d+: )",
                           RE2::Latin1);
  // A library's own check of a system call gives its condition first, and then what went wrong.
  if (has(line, "[enforce fail at ") && !has(before(line, "[enforce"), "ssert"))
    line = after(after(line, "[enforce fail at "), ". ");
  if (!is_crash(stop) && RE2::PartialMatch(line.substr(0, 4096), asserts)) return std::nullopt;
  return passing && !is_crash(stop) ? std::nullopt : std::optional(stop);
}

ExitSign read_status(int status) {
  const int signal = status < 0 ? -std::max(status, -NSIG) : status - kShellSignalBase;
  const char* name = signal > 0 ? ::sigabbrev_np(signal) : nullptr;
  if (!name) {
    return {status == kStatusOfTimeout ? std::optional(Stop::timeout) : std::nullopt,
            fmt::format("The command exited with status {}, and no failed test explains that.", status)};
  }
  const auto* form = std::ranges::find_if(
      kSignForms, [&](const SignForm& one) { return std::ranges::count(one.signals, signal) > 0; });
  return {form == std::end(kSignForms) ? std::nullopt : std::optional(form->stop),
          fmt::format("The command was ended by signal {} (SIG{}).", signal, name), signal == SIGABRT};
}

StopKinds signs_in(std::string_view text) {
  return deaths_where(text, [](std::string_view) { return true; });
}

StopKinds reported_deaths(std::string_view text) {
  // The job's own verdict, as against something that a test or a tool printed on the way.
  static const RE2 fatal(
      R"(##\[error\]|(?i:exit(ed with)? (code|status)|job failed|core dumped|^fatal|timed out|too long with|due to timeout)|\*\*\*|^\d+ - .* \(\w.*\)$|^TIMEOUT|\+ Timeout|Killed|Segmentation fault|Illegal instruction|^SUMMARY: \w+Sanitizer)",
      RE2::Latin1);
  return deaths_where(text, [](std::string_view line) { return RE2::PartialMatch(line, fatal); });
}

bool reports_failed_job(std::string_view text) {
  static const RE2 failed(
      R"(##\[error\]|(?i:exit(ed with)?( error)? (code|status):? -?[1-9])|ERROR: Job failed|^Finished: (FAILURE|ABORTED)|)"
      R"(^g?make(\[\d+\])?: \*\*\* |^ninja: build stopped|^BUILD FAIL|^FAILED: |did NOT complete successfully|Errors while running CTest|)"
      R"(^Traceback \(most recent call last\)|^(E +)?[\w.]+(Error|Exception)(:|$)|: Failure$|^test_\w+ failed|^Test .* failed in |Assertion .* failed|)"
      R"(^test result: FAILED|([*:] ?|\.\.\. |^)FAILED($|[*. !(])|\sFAIL$|([^0O] |^)TESTS? FAILED|FAILED TEST\b|FATAL ERROR|^Abort at |^panic: | panicked at |: assertion failed|^(--- )?FAIL\b|\[FAIL(ED)?\]|BUILD FAILURE|(?i:\b[1-9]\d* (tests? |specs? )?(failed|failing|failures?)\b|\b(failures|failed|fail): +[1-9]))",
      RE2::Latin1);
  while (!text.empty()) {
    const std::string_view line = trim(take_until(text, '\n'));
    if (RE2::PartialMatch(line.substr(0, 4096), failed) ||
        (has_any(line, {"rror", "ERROR", "fatal"}) && read_sign(line)))
      return true;
  }
  return false;
}

}  // namespace opflake::ingest
