#include <fmt/format.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <unordered_map>

#include "server/ingest/console/names.hpp"
#include "server/rerun/driver.hpp"
#include "server/rerun/measuring.hpp"
#include "server/rerun/pytest_session.hpp"
#include "server/rerun/tracing.hpp"
#include "storage/json/trial.hpp"

namespace opflake::rerun {
namespace {

using SessionPointer = std::unique_ptr<PytestSession>;

// The plugin times each fork itself; a request's own limit is for a plugin that no longer does.
constexpr int kMostForksOfARequest = 100;

/// The sessions that one start of pytest gives: the first, and a clone for each further thread that has wanted one.
struct SessionPool {
  std::vector<SessionPointer> idle;
  int lent = 0;
  int waiting = 0;
};

class PytestDriver : public Driver {
 public:
  explicit PytestDriver(const Suite& suite) : suite_(suite) {
    // Importing a framework is most of the cost, so every CPU begins it now.
    for (std::size_t cpu = 0; cpu < suite.cpus.size(); ++cpu) {
      if (suite.cpus[cpu].method) PytestDriver::expect({.cpu = cpu});
    }
  }

  const std::vector<ListedTest>& tests() override {
    if (!tests_.empty()) return tests_;
    PytestSession& first = *pools_.at({}).idle.front();
    if (first.greeting().is_null())
      throw InputError(fmt::format("pytest ended before it had collected tests:\n{}", first.printed()));
    onednn_switch_ = json::decode<std::optional<OnednnSwitch>>(first.greeting().at("onednn_switch"));
    drew_at_import_ = first.greeting().at("drew_at_import").as_bool();
    // A suite may choose its tests by the CPU's features.
    for (const auto& [key, pool] : pools_) {
      if (key.process == 0) list(pool.idle.front()->greeting());
    }
    return tests_;
  }

  bool has_onednn() const override { return onednn_switch_.has_value(); }

  void expect(const Setting& setting) override {
    const std::scoped_lock lock(mutex_);
    SessionPool& pool = pools_[pool_key_of(setting)];
    if (pool.idle.empty() && pool.lent == 0) pool.idle.push_back(start(pool_key_of(setting)));
  }

  // Each session holds a framework in memory, so only one besides the CPUs' own is kept.
  bool starts_anew(const Setting& setting) const override { return setting.process > 1; }

  std::size_t width() const override { return 16; }

  std::vector<Batch> batches(const Batch& orders) const override {
    std::vector<Batch> found;
    std::map<Setting, Batch> sharing_a_start;
    for (TrialOrder* order : orders) {
      (starts_anew(order->setting) ? sharing_a_start[pool_key_of(order->setting)] : found.emplace_back())
          .push_back(order);
    }
    for (auto& [pool, batch] : sharing_a_start) found.push_back(std::move(batch));
    return found;
  }

  void run(std::span<TrialOrder* const> batch) override {
    SessionLease lease(*this, batch.front()->setting);
    for (TrialOrder* order : batch) {
      if (!carry_out(*order, lease.session())) lease.lose();
    }
  }

  std::string run_pass(const SuitePass& pass) override {
    SessionLease lease(*this, pass.setting);
    PytestSession& session = lease.session();
    if (session.greeting().is_null()) return "pytest did not start: " + session.printed();
    json::array ids;
    for (const std::size_t test : pass.tests) ids.emplace_back(tests_[test].id);
    json::object request = request_for(pass.setting);
    request["suite"] = ids.empty() ? json::value(true) : ids;
    request["watch"] = pass.watch;
    const auto patience = suite_.timeout * kMostForksOfARequest;
    for (json::value reply = session.ask(request, patience); !reply.is_null(); reply = session.listen(patience)) {
      for (const json::value& told : reply.at("trials").as_array()) {
        const auto listed = index_.find(json::decode<std::string>(told.at("test")));
        if (listed == index_.end()) continue;
        ResultInSuite result{listed->second, trial_from(told, pass.setting, session)};
        if (const json::value* changed = told.as_object().if_contains("changed"))
          result.changed = json::decode<std::vector<std::string>>(*changed);
        pass.take(std::move(result));
      }
      if (!reply.as_object().contains("more")) return "";
    }
    const std::string problem = "pytest itself ended: " + session.printed();
    lease.lose();
    return problem;
  }

 private:
  /// One thread's use of a session.
  class SessionLease {
   public:
    SessionLease(PytestDriver& driver, const Setting& setting)
        : driver_(driver), key_(driver.pool_key_of(setting)), session_(driver.borrow(key_)) {}
    SessionLease(const SessionLease&) = delete;
    SessionLease& operator=(const SessionLease&) = delete;
    ~SessionLease() {
      // An exception may have left a request half answered.
      if (std::uncaught_exceptions() > 0 || driver_.starts_anew(key_)) lose();
      driver_.take_back(key_, std::move(session_));
    }

    PytestSession& session() {
      if (!session_) session_ = driver_.start(key_);
      session_->greeting();
      driver_.share(key_, *session_);
      return *session_;
    }
    void lose() { session_.reset(); }

   private:
    PytestDriver& driver_;
    Setting key_;
    SessionPointer session_;
  };

  Setting pool_key_of(const Setting& setting) const {
    return {.cpu = setting.cpu,
            .onednn = setting.onednn || onednn_switch_ != OnednnSwitch::start,
            .process = setting.process};
  }

  std::filesystem::path new_folder() { return suite_.scratch / fmt::format("pytest-{}", started_++); }
  SessionPointer start(const Setting& key) { return std::make_unique<PytestSession>(suite_, key, new_folder()); }

  /// Null if the pool has none, and the borrower is to start one.
  SessionPointer borrow(const Setting& key) {
    std::unique_lock lock(mutex_);
    SessionPool& pool = pools_[key];
    ++pool.waiting;
    returned_.wait(lock, [&] { return !pool.idle.empty() || pool.lent == 0; });
    --pool.waiting;
    ++pool.lent;
    if (pool.idle.empty()) return nullptr;
    SessionPointer session = std::move(pool.idle.back());
    pool.idle.pop_back();
    return session;
  }

  /// Clones the session if another thread is waiting for one.
  void share(const Setting& key, PytestSession& session) {
    std::unique_lock lock(mutex_);
    SessionPool& pool = pools_[key];
    if (std::ssize(pool.idle) >= pool.waiting) return;
    lock.unlock();
    SessionPointer twin = session.clone(new_folder());
    lock.lock();
    if (twin) pool.idle.push_back(std::move(twin));
    returned_.notify_all();
  }

  void take_back(const Setting& key, SessionPointer session) {
    const std::scoped_lock lock(mutex_);
    SessionPool& pool = pools_[key];
    --pool.lent;
    if (session) pool.idle.push_back(std::move(session));
    returned_.notify_all();
  }

  void list(const json::value& greeting) {
    if (greeting.is_null()) return;
    const json::object& reported_as = greeting.at("reported_as").as_object();
    int uncollected = json::decode<int>(greeting.at("uncollected"));  // they come first
    for (const std::string& id : json::decode<std::vector<std::string>>(greeting.at("tests"))) {
      const bool broken = uncollected-- > 0;
      if (!index_.try_emplace(id, tests_.size()).second) continue;
      const json::value* other = reported_as.if_contains(id);
      tests_.push_back({id.empty() ? "collection" : ingest::dotted_node(id), id,
                        other ? ingest::dotted_node(other->as_string()) : "", broken});
      if (tests_.back().reported_as.starts_with('.')) tests_.back().reported_as.erase(0, 1);
    }
  }

  json::object request_for(const Setting& setting) const {
    return {{"seed", setting.seed},
            {"onednn", setting.onednn},
            {"threads", setting.threads},
            {"timeout", suite_.timeout.count()}};
  }

  static Trial trial_from(const json::value& told, const Setting& setting, PytestSession& session) {
    auto trial = json::decode<Trial>(told);
    trial.setting = setting;
    trial.start_seconds = json::decode<double>(session.greeting().at("start_seconds"));
    if (trial.outcome == Outcome::crash) trial.text = fmt::format("{}\n{}", session.printed(), trial.text);
    return trial;
  }

  /// False if the session is lost.
  bool carry_out(TrialOrder& order, PytestSession& session) {
    json::object request = request_for(order.setting);
    request["test"] = tests_[order.test].id;
    request["repeats"] = order.repeats;
    request["seconds"] = order.seconds;
    request["survey"] = order.survey;
    if (order.tracing != Tracing::none) {
      ask_trace(order, tests_[order.test].name, request);
    } else if (order.measure) {
      ask_measurement(order, request);
    }
    const json::value reply = session.ask(request, suite_.timeout * (order.repeats + kMostForksOfARequest));
    const bool started = !session.greeting().is_null();
    if (order.tracing != Tracing::none) {
      keep_trace(order, reply);
    } else if (order.measure) {
      keep_measurement(order, reply);
    } else if (!started) {
      order.trials = {{.setting = order.setting, .text = "pytest did not start: " + session.printed()}};
    } else if (reply.is_null()) {
      order.trials = {{.setting = order.setting, .outcome = Outcome::crash, .text = "pytest itself ended"}};
    } else {
      for (const json::value& told : reply.at("trials").as_array())
        order.trials.push_back(trial_from(told, order.setting, session));
      if (order.survey && drew_at_import_) order.trials.front().hints.push_back(Hint::draws_at_import);
    }
    return !started || !reply.is_null();
  }

  const Suite& suite_;
  std::vector<ListedTest> tests_;
  std::unordered_map<std::string, std::size_t> index_;  // by id
  bool drew_at_import_ = false;
  std::optional<OnednnSwitch> onednn_switch_;
  std::atomic<int> started_ = 0;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::map<Setting, SessionPool> pools_;
};

}  // namespace

std::unique_ptr<Driver> pytest_driver(const Suite& suite) { return std::make_unique<PytestDriver>(suite); }

}  // namespace opflake::rerun
