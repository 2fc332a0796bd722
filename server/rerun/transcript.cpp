#include "server/rerun/transcript.hpp"

#include <fmt/format.h>

#include <cstring>

#include "server/ingest/text/clean.hpp"
#include "server/rerun/workspace.hpp"

namespace opflake::rerun {
namespace {

class Transcript {
 public:
  using Take = std::function<void(const std::string&, Trial)>;

  Transcript(const RunnerSyntax& syntax, const Suite& suite, const Take& take)
      : syntax_(syntax), suite_(suite), take_(take) {}

  /// For the next mark.
  Deadline deadline() const { return syntax_.supervises ? Deadline::max() : last_mark_ + suite_.timeout; }

  void read(const std::string& line) {
    const std::optional<ProgressLine> mark = syntax_.read_progress(line);
    if (!mark || !counts(*mark)) {
      text_.append(line) += '\n';
      if (text_.size() > 2 * suite_.most_output_bytes) text_.erase(0, text_.size() - suite_.most_output_bytes);
      return;
    }
    last_mark_ = after({});
    if (syntax_.supervises) close();
    open_ = mark;
    if (!mark->outcome || syntax_.supervises) text_ = line + '\n';
    if (mark->outcome && (!syntax_.supervises || mark->outcome == Outcome::pass)) close();
  }

  Trial finish(Captured ran) {
    if (open_ && open_->outcome) close();
    ran.out = text_;
    Trial end = trial_of_exit(ran);
    if (open_) {
      if (!end.failed()) end = {.outcome = Outcome::crash, .text = text_ + "The process exited with status 0"};
      take_(open_->test, std::move(end));
      return {.outcome = Outcome::pass};
    }
    return failures_ > 0 && end.outcome == Outcome::fail ? Trial{.outcome = Outcome::pass} : end;
  }

 private:
  // A test may print such lines of its own, and the closing summary repeats the failures.
  bool counts(const ProgressLine& mark) const {
    return syntax_.supervises || (mark.outcome ? open_ && open_->test == mark.test : !open_);
  }

  void close() {
    if (!open_) return;
    Trial trial{.outcome = open_->outcome.value_or(Outcome::fail)};
    if (trial.failed()) trial.text = ingest::valid_utf8(text_);
    failures_ += trial.failed();
    take_(open_->test, std::move(trial));
    open_.reset();
    text_.clear();
  }

  const RunnerSyntax& syntax_;
  const Suite& suite_;
  const Take& take_;
  Deadline last_mark_ = after({});
  std::optional<ProgressLine> open_;  // the test that the text belongs to
  std::string text_;
  int failures_ = 0;
};

}  // namespace

Trial trial_of_exit(const Captured& ran) {
  Trial trial{.outcome = Outcome::fail, .text = ingest::valid_utf8(ran.out + ran.err), .signal = ran.exit.signal};
  if (ran.timed_out)
    return {.outcome = Outcome::timeout, .text = trial.text + "\nTimeout: the test did not end in time"};
  if (ran.exit.status == 0) {
    constexpr std::size_t kKeptOfAPass = 4096;  // its end may state the error, which a bisection follows
    const std::size_t cut = trial.text.size() - std::min(trial.text.size(), kKeptOfAPass);
    return {.outcome = Outcome::pass, .text = ingest::valid_utf8(trial.text.substr(cut))};
  }
  if (ran.exit.signal == 0) return trial;
  trial.outcome = Outcome::crash;
  trial.text += fmt::format("\nFatal signal {}: {}", ran.exit.signal, ::sigdescr_np(ran.exit.signal) ?: "");
  return trial;
}

Trial follow(Launch launch, const RunnerSyntax& syntax, const Suite& suite,
             const std::function<void(const std::string& test, Trial)>& take) {
  Pipe output;
  launch.descriptors = {{STDOUT_FILENO, output.write.get()}, {STDERR_FILENO, output.write.get()}};
  Child child(launch);
  output.write = Descriptor();
  Transcript transcript(syntax, suite, take);
  std::string unread;
  std::array watched{pollfd{output.read.get(), POLLIN}, pollfd{child.exit_event(), POLLIN}};
  // The child's end, not the stream's, ends the wait: something that it left behind may hold that open.
  while (after({}) < transcript.deadline() && poll_until(watched, transcript.deadline())) {
    throw_if_stopped();
    if (watched[1].revents) child.kill();
    if (!watched[0].revents) break;
    if (!read_tail(watched[0].fd, unread, std::max<std::size_t>(suite.most_output_bytes, 1 << 16))) watched[0].fd = -1;
    std::size_t start = 0;
    for (std::size_t end = 0; (end = unread.find('\n', start)) != std::string::npos; start = end + 1)
      transcript.read(unread.substr(start, end - start));
    unread.erase(0, start);
  }
  transcript.read(unread);
  const bool timed_out = !child.wait_until({});
  return transcript.finish({.exit = child.kill(), .timed_out = timed_out});
}

}  // namespace opflake::rerun
