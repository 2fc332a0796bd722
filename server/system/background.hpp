#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>

namespace opflake {

/// False if it was stopped first.
bool sleep_for(std::chrono::milliseconds span, const std::stop_token& stop);

/// A thread that does its work at once, then whenever it is woken or `period` has passed. Work that throws is logged
/// and tried again a little later. The thread is stopped and joined with this object.
class Background {
 public:
  using Work = std::function<void(const std::stop_token&)>;

  Background(std::string name, std::chrono::milliseconds period, Work work);

  void wake();

 private:
  void loop(const std::stop_token& stop);

  std::string name_;
  std::chrono::milliseconds period_;
  Work work_;
  std::mutex mutex_;
  std::condition_variable_any woken_;
  bool wanted_ = false;
  std::jthread thread_;
};

}  // namespace opflake
