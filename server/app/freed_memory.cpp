#include "server/app/freed_memory.hpp"

#include <malloc.h>
#include <unistd.h>

#include <fstream>

namespace opflake::app {
namespace {

constexpr std::chrono::seconds kKeptFor{30};
constexpr std::size_t kLargeProcessBytes = 256 << 20;  // about three reports of 100,000 tests

std::size_t resident_bytes() {
  std::size_t all_pages = 0, resident_pages = 0;
  std::ifstream("/proc/self/statm") >> all_pages >> resident_pages;
  return resident_pages * ::getpagesize();
}

}  // namespace

FreedMemory::FreedMemory() {
  ::mallopt(M_MMAP_THRESHOLD, 32 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 64 << 20);
}

void FreedMemory::return_if_due() {
  const auto now = std::chrono::steady_clock::now();
  if (now < due_ && resident_bytes() < kLargeProcessBytes) return;
  ::malloc_trim(0);
  due_ = now + kKeptFor;
}

}  // namespace opflake::app
