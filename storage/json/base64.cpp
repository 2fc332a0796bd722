#include "storage/json/base64.hpp"

#include <boost/beast/core/detail/base64.hpp>

namespace opflake {

namespace base64 = boost::beast::detail::base64;

std::string to_base64(std::string_view bytes) {
  std::string text(base64::encoded_size(bytes.size()), '\0');
  base64::encode(text.data(), bytes.data(), bytes.size());
  return text;
}

std::optional<std::string> from_base64(std::string text) {
  std::erase_if(text, [](unsigned char letter) { return letter <= ' '; });
  text.erase(text.find_last_not_of('=') + 1);
  std::string bytes(text.size(), '\0');
  const auto [written, read] = base64::decode(bytes.data(), text.data(), text.size());
  bytes.resize(written);
  return read == text.size() ? std::optional(std::move(bytes)) : std::nullopt;
}

}  // namespace opflake
