#pragma once

#include <cstddef>
#include <memory>
#include <new>

namespace opflake::ops {

/// Always on a cache line: where a sum starts decides the order of its terms, and so its bits.
inline std::shared_ptr<std::byte> allocate(std::size_t bytes) {
  constexpr std::size_t kLine = 64;
  // Aligned by hand, since glibc's aligned allocation does not reuse a block of the size that was just freed.
  const std::shared_ptr<std::byte[]> block(new std::byte[bytes + kLine]);
  return {block, block.get() + -reinterpret_cast<std::uintptr_t>(block.get()) % kLine};
}

}  // namespace opflake::ops
