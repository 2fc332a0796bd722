#include "server/system/background.hpp"

#include <spdlog/spdlog.h>

namespace opflake {

bool sleep_for(std::chrono::milliseconds span, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, span, [] { return false; });
  return !stop.stop_requested();
}

Background::Background(std::string name, std::chrono::milliseconds period, Work work)
    : name_(std::move(name)),
      period_(period),
      work_(std::move(work)),
      thread_([this](const std::stop_token& stop) { loop(stop); }) {}

void Background::wake() {
  const std::scoped_lock lock(mutex_);
  wanted_ = true;
  woken_.notify_one();
}

void Background::loop(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    try {
      work_(stop);
      std::unique_lock lock(mutex_);
      woken_.wait_for(lock, stop, period_, [this] { return wanted_; });
      wanted_ = false;
    } catch (const std::exception& error) {
      if (!stop.stop_requested()) spdlog::error("{}: {}", name_, error.what());
      sleep_for(std::chrono::seconds(2), stop);
    }
  }
}

}  // namespace opflake
