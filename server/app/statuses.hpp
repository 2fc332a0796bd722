#pragma once

#include <map>
#include <stop_token>

#include "server/app/app.hpp"

namespace opflake::app {

/// Keeps the status of each recent commit that a webhook named equal to its gate, which replays, later uploads and
/// quarantines all change. It is work for a Background.
class StatusPoster {
 public:
  explicit StatusPoster(App& app) : app_(app) {}
  void operator()(const std::stop_token& stop);

 private:
  App& app_;
  std::map<Id, Time> next_look_;  // by a commit's newest delivery
};

}  // namespace opflake::app
