#include "server/http/stream.hpp"

#include <boost/asio/ssl.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <fmt/format.h>

#include "storage/model/errors.hpp"

namespace opflake::http {
namespace {

namespace asio = boost::asio;
using Socket = asio::ip::tcp::socket;

class PlainStream : public Stream {
 public:
  explicit PlainStream(Socket socket) : socket_(std::move(socket)) {}

  asio::awaitable<std::size_t> read_some(std::span<char> into) override {
    return socket_.async_read_some(asio::buffer(into.data(), into.size()), asio::use_awaitable);
  }
  asio::awaitable<std::size_t> write_some(std::string_view bytes) override {
    return socket_.async_write_some(asio::buffer(bytes), asio::use_awaitable);
  }
  Socket& socket() override { return socket_; }

 private:
  Socket socket_;
};

class TlsStream : public Stream {
 public:
  TlsStream(Socket socket, asio::ssl::context& context) : tls_(std::move(socket), context) {}

  // A client speaks first, so the first read is the place for the handshake.
  asio::awaitable<std::size_t> read_some(std::span<char> into) override {
    if (!std::exchange(greeted_, true))
      co_await tls_.async_handshake(asio::ssl::stream_base::server, asio::use_awaitable);
    co_return co_await tls_.async_read_some(asio::buffer(into.data(), into.size()), asio::use_awaitable);
  }
  asio::awaitable<std::size_t> write_some(std::string_view bytes) override {
    return tls_.async_write_some(asio::buffer(bytes), asio::use_awaitable);
  }
  Socket& socket() override { return tls_.next_layer(); }

 private:
  asio::ssl::stream<Socket> tls_;
  bool greeted_ = false;
};

}  // namespace

StreamMaker stream_maker(const std::string& certificate, const std::string& key) try {
  if (certificate.empty()) return [](Socket socket) { return std::make_unique<PlainStream>(std::move(socket)); };
  const auto context = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
  context->use_certificate_chain_file(certificate);
  context->use_private_key_file(key, asio::ssl::context::pem);
  return [context](Socket socket) { return std::make_unique<TlsStream>(std::move(socket), *context); };
} catch (const boost::system::system_error& error) {
  throw InputError(
      fmt::format("cannot use the TLS certificate {} and key {}: {}", certificate, key, error.code().message()));
}

}  // namespace opflake::http
