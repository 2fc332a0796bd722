#include "server/http/server.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/url/authority_view.hpp>
#include <boost/url/parse.hpp>
#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <algorithm>
#include <list>
#include <thread>

#include "server/http/session.hpp"
#include "storage/model/errors.hpp"

namespace opflake::http {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using namespace std::chrono_literals;

constexpr auto kDrainLimit = 30s;

// Half of the descriptors at most, so that the database and the probes always have theirs.
std::size_t most_connections() {
  constexpr rlim_t kMost = 2048;
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::max(limit.rlim_cur, std::min(limit.rlim_max, 2 * kMost));
  ::setrlimit(RLIMIT_NOFILE, &limit);
  return std::min(limit.rlim_cur / 2, kMost);
}

tcp::acceptor listen_on(asio::io_context& io, const std::string& address) try {
  const auto authority = boost::urls::parse_authority(address);
  if (!authority || authority->port().empty() || (authority->port_number() == 0 && authority->port() != "0")) {
    throw InputError(fmt::format("cannot listen on {}: give HOST:PORT", address));
  }
  return {io, tcp::resolver(io)
                  .resolve(authority->host_address(), std::string(authority->port()), tcp::resolver::passive)
                  .begin()
                  ->endpoint()};
} catch (const boost::system::system_error& error) {
  throw InputError(fmt::format("cannot listen on {}: {}", address, error.code().message()));
}

std::string url_of(const tcp::endpoint& endpoint, bool tls) {
  const asio::ip::address address = endpoint.address();
  std::string host = address.is_unspecified() ? "localhost" : address.to_string();
  if (host.find(':') != std::string::npos) host = fmt::format("[{}]", host);
  return fmt::format("{}://{}:{}", tls ? "https" : "http", host, endpoint.port());
}

}  // namespace

class Server::State {
 public:
  State(const ServerOptions& options, Handler& handler)
      : make_stream_(stream_maker(options.certificate, options.key)),
        acceptor_(listen_on(io_, options.listen)),
        url_(url_of(acceptor_.local_endpoint(), !options.certificate.empty())),
        shared_{handler} {
    accept();
    sweep();
    thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
  }

  const std::string& url() const { return url_; }

 private:
  void serve(const std::stop_token& stop) {
    const std::stop_callback on_stop(stop, [this] { asio::post(io_, [this] { drain(); }); });
    while (!io_.stopped()) {
      try {
        io_.run();
      } catch (const std::exception& error) {
        spdlog::error("serving: {}", error.what());
      }
    }
  }

  void drain() {
    shared_.draining = true;
    drain_deadline_ = HttpSession::Clock::now() + kDrainLimit;
    acceptor_.close();
    sweep_timer_.cancel();
  }

  void accept() {
    accepting_ = true;
    acceptor_.async_accept([this](boost::system::error_code error, tcp::socket socket) {
      accepting_ = false;
      // After an error, such as no free descriptor, the next sweep accepts again.
      if (error || shared_.draining) return;
      accept();
      if (sessions_.size() >= most_connections_ && !evict()) return;
      socket.set_option(tcp::no_delay(true));
      const auto session = sessions_.emplace(sessions_.end(), make_stream_(std::move(socket)), shared_);
      asio::co_spawn(io_, session->run(), [this, session](const std::exception_ptr& /*dropped*/) {
        sessions_.erase(session);
        if (shared_.draining) sweep_timer_.cancel();
      });
    });
  }

  // Makes room by closing the client that has been idle longest or, with none idle, the slowest.
  bool evict() {
    constexpr auto kNever = HttpSession::Clock::time_point::max();
    const auto victim = std::ranges::min_element(sessions_, {}, [&](const HttpSession& session) {
      return std::tuple(session.deadline() == kNever, session.in_request(), session.deadline());
    });
    if (victim->deadline() == kNever) return false;
    victim->close();
    return true;
  }

  void sweep() {
    const auto now = HttpSession::Clock::now();
    for (HttpSession& session : sessions_) {
      const bool in_the_way = shared_.draining && (!session.in_request() || now > drain_deadline_);
      if (in_the_way || now > session.deadline()) session.close();
    }
    if (shared_.draining && sessions_.empty()) return;
    if (!shared_.draining && !accepting_) accept();
    sweep_timer_.expires_after(500ms);
    sweep_timer_.async_wait([this](boost::system::error_code /*cancelled*/) { sweep(); });
  }

  asio::io_context io_{1};
  StreamMaker make_stream_;
  tcp::acceptor acceptor_;
  std::string url_;
  ServerState shared_;
  std::size_t most_connections_ = most_connections();
  std::list<HttpSession> sessions_;
  asio::steady_timer sweep_timer_{io_};
  HttpSession::Clock::time_point drain_deadline_;
  bool accepting_ = false;
  std::jthread thread_;
};

Server::Server(const ServerOptions& options, Handler& handler) : state_(std::make_unique<State>(options, handler)) {}

Server::~Server() = default;

const std::string& Server::url() const { return state_->url(); }

}  // namespace opflake::http
