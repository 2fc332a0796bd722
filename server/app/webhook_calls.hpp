#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "server/ci/provider.hpp"
#include "storage/model/run.hpp"

namespace opflake::app {

enum class CallOutcome { stored, duplicate, ignored, refused };
constexpr auto names_of(CallOutcome) { return name_list("stored", "duplicate", "ignored", "refused"); }

/// One request to a webhook's address, and what became of it.
struct WebhookCall {
  ci::Provider provider = ci::Provider::github;
  Time received;
  CallOutcome outcome = CallOutcome::refused;
  std::string detail;
  std::optional<Id> delivery;
};

/// Each provider's last calls to one project. They are kept in memory, since a stranger must not cause a write.
class WebhookCalls {
 public:
  void add(WebhookCall call) {
    const std::scoped_lock lock(mutex_);
    std::deque<WebhookCall>& calls = calls_[call.provider];
    calls.push_front(std::move(call));
    if (calls.size() > kKept) calls.pop_back();
  }

  /// By provider, and newest first.
  std::vector<WebhookCall> all() const {
    const std::scoped_lock lock(mutex_);
    std::vector<WebhookCall> all;
    for (const auto& [provider, calls] : calls_) all.insert(all.end(), calls.begin(), calls.end());
    return all;
  }

 private:
  static constexpr std::size_t kKept = 10;

  mutable std::mutex mutex_;
  std::map<ci::Provider, std::deque<WebhookCall>> calls_;
};

}  // namespace opflake::app
