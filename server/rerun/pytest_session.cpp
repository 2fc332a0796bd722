#include "server/rerun/pytest_session.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "server/ingest/text/clean.hpp"
#include "server/rerun/workspace.hpp"

namespace opflake::rerun {
namespace {

constexpr std::chrono::minutes kCollectionTime{10};

Descriptor open_fifo(const std::filesystem::path& path) {
  checked(::mkfifo(path.c_str(), 0600), "cannot make " + path.string());
  return Descriptor(checked(::open(path.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK), "cannot open " + path.string()));
}

}  // namespace

PytestSession::PytestSession(const std::filesystem::path& folder, std::size_t most_output_bytes)
    : most_output_bytes_(most_output_bytes) {
  std::filesystem::create_directory(folder);
  requests_ = open_fifo(folder / "requests");
  replies_ = open_fifo(folder / "replies");
  output_ = open_fifo(folder / "output");
}

PytestSession::PytestSession(const Suite& suite, const Setting& setting, const std::filesystem::path& folder)
    : PytestSession(folder, suite.most_output_bytes) {
  const Descriptor printed(::open((folder / "output").c_str(), O_WRONLY | O_CLOEXEC));
  Launch launch = suite.launch(setting);
  add_pytest_plugin(launch, suite.scratch);
  launch.environment["OPFLAKE_CONTROL"] = folder;
  // Uncaptured, the output comes here, where its size is bounded.
  const char* options = std::getenv("PYTEST_ADDOPTS");
  launch.environment["PYTEST_ADDOPTS"] = fmt::format("{} --capture=no", options ? options : "");
  launch.descriptors = {{STDOUT_FILENO, printed.get()}, {STDERR_FILENO, printed.get()}};
  child_ = std::make_shared<Child>(launch);
}

std::unique_ptr<PytestSession> PytestSession::clone(const std::filesystem::path& folder) {
  std::unique_ptr<PytestSession> twin(new PytestSession(folder, most_output_bytes_));
  const json::value reply = ask({{"clone", folder.string()}}, kCollectionTime);
  if (reply.is_null()) return nullptr;
  twin->child_ = child_;
  twin->greeting_ = greeting_;
  twin->clone_ended_ = Descriptor(::syscall(SYS_pidfd_open, json::decode<int>(reply.at("pid")), 0));
  return twin->clone_ended_ && !twin->listen(kCollectionTime).is_null() ? std::move(twin) : nullptr;
}

const json::value& PytestSession::greeting() {
  if (!greeting_) greeting_ = std::make_shared<const json::value>(listen(kCollectionTime));
  return *greeting_;
}

json::value PytestSession::ask(const json::object& request, std::chrono::seconds timeout) {
  if (greeting().is_null()) return {};
  printed_.clear();
  return exchange(json::print(request) + '\n', timeout);
}

std::string PytestSession::printed() const {
  return ingest::valid_utf8(printed_.substr(printed_.size() - std::min(printed_.size(), most_output_bytes_)));
}

json::value PytestSession::exchange(std::string_view unsent, std::chrono::seconds timeout) {
  const Deadline deadline = after(timeout);
  std::size_t end = unread_.find('\n');
  while (end == std::string::npos) {
    std::array watched{pollfd{unsent.empty() ? -1 : requests_.get(), POLLOUT}, pollfd{replies_.get(), POLLIN},
                       pollfd{output_.get(), POLLIN},
                       pollfd{clone_ended_ ? clone_ended_.get() : child_->exit_event(), POLLIN}};
    ::poll(watched.data(), watched.size(), 1000);
    throw_if_stopped();
    if (watched[0].revents)
      unsent.remove_prefix(std::max<ssize_t>(::write(requests_.get(), unsent.data(), unsent.size()), 0));
    const std::size_t known = unread_.size();
    const bool replied = read_tail(replies_.get(), unread_, unread_.max_size() / 2);
    const bool spoke = read_tail(output_.get(), printed_, most_output_bytes_);
    if ((watched[3].revents && !replied && !spoke) || after({}) > deadline) return {};
    end = unread_.find('\n', known);
  }
  json::value reply = json::parse(std::string_view(unread_).substr(0, end), "the plugin's reply");
  unread_.erase(0, end + 1);
  return reply;
}

}  // namespace opflake::rerun
