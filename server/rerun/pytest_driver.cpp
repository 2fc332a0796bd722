#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>

#include <atomic>
#include <mutex>

#include "server/ingest/console/names.hpp"
#include "server/ingest/text/clean.hpp"
#include "server/rerun/driver.hpp"
#include "storage/json/trial.hpp"

namespace opflake::rerun {
namespace {

constexpr std::chrono::minutes kCollectionTime{10};

Descriptor open_fifo(const std::filesystem::path& path) {
  checked(::mkfifo(path.c_str(), 0600), "cannot make " + path.string());
  return Descriptor(checked(::open(path.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK), "cannot open " + path.string()));
}

bool append_ready(const Descriptor& from, std::string& text) {
  std::array<char, 1 << 16> block;
  const ssize_t got = ::read(from.get(), block.data(), block.size());
  if (got > 0) text.append(block.data(), got);
  return got > 0;
}

/// A pytest process that has collected the tests, and forks for each request. It is reached through named pipes,
/// since a wrapper such as tox would close inherited ones.
class Session {
 public:
  Session(const Suite& suite, const Setting& lane, const std::filesystem::path& folder)
      : most_output_bytes_(suite.most_output_bytes) {
    std::filesystem::create_directory(folder);
    requests_ = open_fifo(folder / "requests");
    replies_ = open_fifo(folder / "replies");
    output_ = open_fifo(folder / "output");
    const Descriptor printed(::open((folder / "output").c_str(), O_WRONLY | O_CLOEXEC));
    Launch launch = suite.launch(lane);
    add_pytest_plugin(launch, suite.scratch);
    launch.environment["OPFLAKE_CONTROL"] = folder;
    // Uncaptured, the output comes here, where its size is bounded.
    const char* options = std::getenv("PYTEST_ADDOPTS");
    launch.environment["PYTEST_ADDOPTS"] = fmt::format("{} --capture=no", options ? options : "");
    launch.descriptors = {{STDOUT_FILENO, printed.get()}, {STDERR_FILENO, printed.get()}};
    child_.emplace(launch);
  }

  /// Null if pytest ended without collecting.
  const json::value& greeting() {
    if (!greeting_) greeting_ = exchange("", after(kCollectionTime));
    return *greeting_;
  }

  /// Null if pytest has ended.
  json::value ask(const json::object& request, Deadline deadline) {
    if (greeting().is_null()) return {};
    printed_.clear();
    return exchange(json::print(request) + '\n', deadline);
  }

  /// The end of what was printed since the last request.
  std::string printed() const {
    return printed_.substr(printed_.size() - std::min(printed_.size(), most_output_bytes_));
  }

 private:
  json::value exchange(std::string_view unsent, Deadline deadline) {
    std::string reply;
    while (!reply.ends_with('\n')) {
      std::array watched{pollfd{unsent.empty() ? -1 : requests_.get(), POLLOUT}, pollfd{replies_.get(), POLLIN},
                         pollfd{output_.get(), POLLIN}, pollfd{child_->exit_event(), POLLIN}};
      ::poll(watched.data(), watched.size(), 1000);
      if (watched[0].revents)
        unsent.remove_prefix(std::max<ssize_t>(::write(requests_.get(), unsent.data(), unsent.size()), 0));
      const bool replied = append_ready(replies_, reply);
      const bool spoke = append_ready(output_, printed_);
      if (printed_.size() > 2 * most_output_bytes_) printed_ = printed();
      if ((watched[3].revents && !replied && !spoke) || after({}) > deadline) return {};
    }
    return json::parse(reply, "the plugin's reply");
  }

  std::size_t most_output_bytes_;
  Descriptor requests_, replies_, output_;
  std::optional<Child> child_;
  std::optional<json::value> greeting_;
  std::string printed_;
};

class PytestDriver : public Driver {
 public:
  explicit PytestDriver(const Suite& suite) : suite_(suite) {
    // Importing a framework is most of the cost, so every CPU begins it now.
    for (std::size_t cpu = 0; cpu < suite.cpus.size(); ++cpu) {
      if (!suite.cpus[cpu].method.empty()) sessions_[{.cpu = cpu}] = start({.cpu = cpu});
    }
  }

  const std::vector<Listed>& tests() override {
    if (!tests_.empty()) return tests_;
    Session& first = *sessions_.at({});
    if (first.greeting().is_null()) {
      throw InputError(
          fmt::format("pytest ended before it had collected tests:\n{}", ingest::valid_utf8(first.printed())));
    }
    for (const std::string& id : json::decode<std::vector<std::string>>(first.greeting().at("tests"))) {
      tests_.push_back({ingest::dotted_node(id), id});
    }
    for (const auto& [id, problem] : first.greeting().at("uncollected").as_object()) {
      tests_.push_back({id.empty() ? "collection" : ingest::dotted_node(id), id, json::decode<std::string>(problem)});
    }
    onednn_fixed_at_start_ = first.greeting().at("onednn_switch") == "start";
    drew_at_import_ = first.greeting().at("drew_at_import").as_bool();
    return tests_;
  }

  Setting lane_of(const Setting& setting) const override {
    return {.cpu = setting.cpu, .onednn = setting.onednn || !onednn_fixed_at_start_, .process = setting.process};
  }

  void run(std::span<Order* const> lane) override {
    const Setting key = lane_of(lane.front()->setting);
    std::unique_ptr<Session>& session = slot(key);
    for (Order* order : lane) {
      if (!session) session = start(key);
      if (!carry_out(*order, *session)) session.reset();
    }
    if (key.process != 0) session.reset();
  }

 private:
  std::unique_ptr<Session> start(const Setting& lane) {
    return std::make_unique<Session>(suite_, lane, suite_.scratch / fmt::format("pytest-{}", started_++));
  }

  std::unique_ptr<Session>& slot(const Setting& lane) {
    const std::scoped_lock lock(mutex_);
    return sessions_[lane];
  }

  /// False if the session is lost.
  bool carry_out(Order& order, Session& session) {
    const Setting& setting = order.setting;
    if (session.greeting().is_null()) {
      if (!order.measure)
        order.trials = {{.setting = setting, .text = "pytest did not start: " + ingest::valid_utf8(session.printed())}};
      return true;
    }
    const json::object request{
        {"test", tests_[order.test].id},
        {"seed", setting.seed},
        {"onednn", setting.onednn},
        {"threads", setting.threads},
        {"repeats", order.repeats},
        {"survey", order.survey},
        {"timeout", suite_.timeout.count()},
        {"measure", order.measure ? json::encode(without_tensors(*order.measure->comparison)) : nullptr},
        {"deep", order.deep}};
    // The plugin times each fork itself; this is for a plugin that no longer does.
    constexpr int kMostForksOfARequest = 20;
    const json::value reply = session.ask(request, after(suite_.timeout * (order.repeats + kMostForksOfARequest)));
    if (order.measure) {
      order.measure->noise = reply.is_null() ? Noise{} : json::decode<Noise>(reply);
    } else if (reply.is_null()) {
      order.trials = {{.outcome = Outcome::crash, .text = "pytest itself ended"}};
    } else {
      for (const json::value& trial : reply.at("trials").as_array()) order.trials.push_back(json::decode<Trial>(trial));
    }
    for (Trial& trial : order.trials) {
      trial.setting = setting;
      trial.start_seconds = json::decode<double>(session.greeting().at("start_seconds"));
      if (trial.outcome == Outcome::crash)
        trial.text = fmt::format("{}\n{}", ingest::valid_utf8(session.printed()), trial.text);
      if (order.survey && drew_at_import_) trial.hints.emplace_back("import");
    }
    return !reply.is_null();
  }

  static Comparison without_tensors(Comparison comparison) {
    comparison.shown.reset();
    return comparison;
  }

  const Suite& suite_;
  std::vector<Listed> tests_;
  bool drew_at_import_ = false;
  bool onednn_fixed_at_start_ = false;
  std::atomic<int> started_ = 0;
  std::mutex mutex_;
  std::map<Setting, std::unique_ptr<Session>> sessions_;
};

}  // namespace

std::unique_ptr<Driver> pytest_driver(const Suite& suite) { return std::make_unique<PytestDriver>(suite); }

}  // namespace opflake::rerun
