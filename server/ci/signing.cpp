#include "server/ci/signing.hpp"

#include <openssl/crypto.h>
#include <openssl/hmac.h>

#include <stdexcept>

#include "storage/model/words.hpp"

namespace opflake::ci {
namespace {

const unsigned char* bytes_of(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }
unsigned char* room_in(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

}  // namespace

std::string hmac_sha256(std::string_view key, std::string_view message) {
  std::string digest(32, '\0');
  if (!HMAC(EVP_sha256(), bytes_of(key), key.size(), bytes_of(message), message.size(), room_in(digest), nullptr)) {
    throw std::runtime_error("OpenSSL cannot compute HMAC-SHA256");
  }
  return digest;
}

bool matches_secret(std::string_view given, std::string_view secret) {
  // Digests have one length, so not even the secret's length shows.
  const std::string one = hmac_sha256("compare", given);
  const std::string other = hmac_sha256("compare", secret);
  return !secret.empty() && CRYPTO_memcmp(one.data(), other.data(), one.size()) == 0;
}

bool is_fresh(std::string_view timestamp, Time now) {
  const auto seconds = whole_number<std::uint32_t>(timestamp);
  return seconds && std::abs(*seconds - now.milliseconds / 1000) <= 300;
}

}  // namespace opflake::ci
