#pragma once

#include <fmt/format.h>
#include <nats/nats.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "storage/model/errors.hpp"

/// Ownership and errors for libnats, which is C.
namespace opflake::fleet {

constexpr std::int64_t kReplyMilliseconds = 5000;

template <class Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

inline std::int64_t nanoseconds_of(std::chrono::nanoseconds span) { return span.count(); }

// The library's text is "(file.c:123): reason". It is this thread's last, which may be that of an earlier call.
inline std::string reason_for(natsStatus status) {
  natsStatus last = NATS_OK;
  const char* text = nats_GetLastError(&last);
  if (!text || last != status) return natsStatus_GetText(status);
  const std::string_view reason = text;
  const std::size_t place = reason.find("): ");
  return std::string(place == std::string_view::npos ? reason : reason.substr(place + 3));
}

template <class Error = Unavailable>
void expect_ok(natsStatus status, std::string_view what) {
  if (status != NATS_OK) throw Error(fmt::format("{}: {}", what, reason_for(status)));
}

/// Calls a function of the library that makes an object through its first parameter.
template <class Object, class Make, class... Arguments>
Owned<Object> made(std::string_view what, void (*destroy)(Object*), Make make, Arguments... arguments) {
  Object* object = nullptr;
  expect_ok(make(&object, arguments...), what);
  return {object, destroy};
}

}  // namespace opflake::fleet
