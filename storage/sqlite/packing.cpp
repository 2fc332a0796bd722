#include "storage/sqlite/packing.hpp"

#include <xxhash.h>
#include <zstd.h>

#include <memory>
#include <stdexcept>

namespace opflake::store {
namespace {

std::size_t checked_size(std::size_t result) {
  if (ZSTD_isError(result)) throw std::runtime_error(std::string("zstd: ") + ZSTD_getErrorName(result));
  return result;
}

}  // namespace

std::string compress(std::string_view bytes) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  packed.resize(
      checked_size(ZSTD_compressCCtx(context.get(), packed.data(), packed.size(), bytes.data(), bytes.size(), 1)));
  packed.shrink_to_fit();
  return packed;
}

std::string decompress(std::string_view packed) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  std::string bytes(checked_size(ZSTD_getFrameContentSize(packed.data(), packed.size())), '\0');
  checked_size(ZSTD_decompressDCtx(context.get(), bytes.data(), bytes.size(), packed.data(), packed.size()));
  return bytes;
}

std::string fingerprint(std::string_view bytes) {
  XXH128_canonical_t hash;
  XXH128_canonicalFromHash(&hash, XXH3_128bits(bytes.data(), bytes.size()));
  return {std::begin(hash.digest), std::end(hash.digest)};
}

std::int64_t short_fingerprint(std::string_view bytes) {
  return static_cast<std::int64_t>(XXH3_64bits(bytes.data(), bytes.size()));
}

}  // namespace opflake::store
