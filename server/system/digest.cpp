#include "server/system/digest.hpp"

#include <boost/algorithm/hex.hpp>
#include <openssl/sha.h>

#include <array>

namespace opflake {

std::string sha256(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> hash{};
  ::SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), hash.data());
  return {hash.begin(), hash.end()};
}

std::string hex_of(std::string_view bytes) { return boost::algorithm::hex_lower(std::string(bytes)); }

}  // namespace opflake
