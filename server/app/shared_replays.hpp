#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "storage/model/replay.hpp"
#include "storage/model/run.hpp"
#include "storage/sqlite/store.hpp"

namespace opflake::app {

/// Remembers the small replays that have finished lately. A new failure that is judged with its replay at once need not
/// wait for it, nor be judged again.
class SharedReplays {
 public:
  static constexpr std::chrono::hours kSharedFor{24};

  struct Finished {
    Id job = 0;
    Replay replay;
  };

  explicit SharedReplays(store::Store& store) : store_(store) {}

  /// Null if there is none. The answer may be out of date, so hold its job against the job table.
  std::shared_ptr<const Finished> find(Id project, const std::string& request);

 private:
  struct Remembered {
    std::shared_ptr<const Finished> finished;
    std::chrono::steady_clock::time_point until;
  };

  std::shared_ptr<const Finished> load(Id project, const std::string& request) const;

  store::Store& store_;
  std::mutex mutex_;
  std::map<std::tuple<Id, std::string>, Remembered, std::less<>> remembered_;
};

}  // namespace opflake::app
