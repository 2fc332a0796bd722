#include "server/http/session.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <fmt/format.h>

#include <random>

#include "server/http/request_parser.hpp"

namespace opflake::http {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;

constexpr auto kPatience = 20s;  // for a head, and between the parts of a body or reply
constexpr std::size_t kLeastBytesPerSecond = 8 << 10;
constexpr std::size_t kHeadReadBytes = 4 << 10;
constexpr std::size_t kBodyReadBytes = 128 << 10;
constexpr int kMostQueued = 512;

std::string new_request_id() {
  thread_local std::mt19937_64 bits(std::random_device{}());
  return fmt::format("{:016x}", bits());
}

asio::awaitable<void> call(const std::function<void()>& work) { co_return work(); }

}  // namespace

/// A body's share of its lane's memory. It grows with what has come, so a client cannot hold room by declaring much.
class HttpSession::Reservation {
 public:
  explicit Reservation(RequestLane& lane) : lane_(lane) {}
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() { lane_.free_bytes += bytes_; }

  void make_room(std::string& body, std::size_t needed, std::size_t most_bytes) {
    if (std::min(needed, most_bytes) <= bytes_) return;
    const std::size_t wanted = std::min(needed * 8, most_bytes);
    if (wanted - bytes_ > lane_.free_bytes) throw BadRequest(503, "too many uploads are under way");
    body.reserve(wanted);
    lane_.free_bytes -= wanted - bytes_;
    bytes_ = wanted;
  }

 private:
  RequestLane& lane_;
  std::size_t bytes_ = 0;
};

asio::awaitable<void> HttpSession::run() {
  for (bool more = true; more;) more = co_await exchange();
}

void HttpSession::close() {
  boost::system::error_code ignored;
  stream_->socket().close(ignored);  // NOLINT(bugprone-unused-return-value)
  deadline_ = Clock::time_point::max();
}

asio::awaitable<bool> HttpSession::exchange() {
  Request request{.id = new_request_id()};
  RequestParser parser(request);
  Response response;
  try {
    deadline_ = Clock::now() + kPatience;
    for (parse(parser); !parser.has_head(); parse(parser)) co_await receive(kHeadReadBytes);
    in_request_ = true;
    response = co_await answer(request, parser);
  } catch (const BadRequest& error) {
    response = problem(error.status, error.what());
  } catch (const std::bad_alloc&) {
    response = problem(503, "the daemon is short of memory");
  }
  std::string().swap(request.body);

  const bool keep_alive = parser.is_done() && parser.keep_alive() && !shared_.draining;
  response.headers["X-Request-Id"] = request.id;
  std::string reply = head_of(response, keep_alive);
  if (request.method != "HEAD") reply += response.body;
  co_await send(reply);
  in_request_ = false;
  if (parser.is_done()) co_return keep_alive && !shared_.draining;

  // Closing on unread bytes resets the connection, which can cost the client the reply that says why.
  stream_->socket().shutdown(asio::socket_base::shutdown_send);
  for (deadline_ = Clock::now() + 5s;; unparsed_ = 0) co_await receive(kBodyReadBytes);
}

asio::awaitable<Response> HttpSession::answer(Request& request, RequestParser& parser) {
  Admission admission;
  if (!parser.is_done()) {
    const std::function<void()> admit = [&] { admission = shared_.handler.admit(request); };
    co_await run_on(shared_.quick, admit);
    if (admission.refusal) co_return std::move(*admission.refusal);
  }
  RequestLane& lane = admission.bulk ? shared_.bulk : shared_.quick;
  Reservation room(lane);
  try {
    if (!parser.is_done()) co_await read_body(request, parser, admission.most_body_bytes, room);
  } catch (const BadRequest& error) {
    if (error.status != 413 || !admission.sees_too_large) throw;
    request.is_too_large = true;
    std::string().swap(request.body);
  }
  Response response;
  const std::function<void()> respond = [&] { response = shared_.handler.respond(request); };
  co_await run_on(lane, respond);
  co_return response;
}

asio::awaitable<void> HttpSession::read_body(Request& request, RequestParser& parser, std::size_t most_bytes,
                                             Reservation& room) {
  const std::optional<std::size_t> declared = parser.declared_length();
  const auto check_size = [&](std::size_t size) {
    if (size > most_bytes)
      throw BadRequest(413, fmt::format("this route takes a body of at most {} bytes", most_bytes));
  };
  check_size(declared.value_or(0));
  if (request.headers.contains("expect")) co_await send("HTTP/1.1 100 Continue\r\n\r\n");
  for (const Clock::time_point start = Clock::now();;) {
    room.make_room(request.body, request.body.size() + unparsed_, declared.value_or(most_bytes + 2 * kBodyReadBytes));
    parse(parser);
    check_size(request.body.size());
    if (parser.is_done()) break;
    expect_progress(start, request.body.size());
    co_await receive(std::clamp(request.body.size(), kHeadReadBytes, kBodyReadBytes));
  }
  buffer_.resize(unparsed_);
  buffer_.shrink_to_fit();
}

asio::awaitable<void> HttpSession::run_on(RequestLane& lane, const std::function<void()>& work) {
  if (lane.queued >= kMostQueued) throw BadRequest(503, "too many requests are waiting");
  deadline_ = Clock::time_point::max();
  ++lane.queued;
  const std::unique_ptr<RequestLane, void (*)(RequestLane*)> counted(&lane, [](RequestLane* left) { --left->queued; });
  co_await asio::co_spawn(lane.pool.get_executor(), call(work), asio::use_awaitable);
}

asio::awaitable<void> HttpSession::receive(std::size_t most_bytes) {
  if (buffer_.size() < unparsed_ + most_bytes) buffer_.resize(unparsed_ + most_bytes);
  const std::size_t got = co_await stream_->read_some(std::span(buffer_).subspan(unparsed_));
  unparsed_ += got;
}

asio::awaitable<void> HttpSession::send(std::string_view bytes) {
  const Clock::time_point start = Clock::now();
  for (std::size_t sent = 0; sent < bytes.size();) {
    expect_progress(start, sent);
    const std::size_t put = co_await stream_->write_some(bytes.substr(sent));
    sent += put;
  }
}

void HttpSession::parse(RequestParser& parser) {
  if (unparsed_ == 0) return;
  const std::size_t used = parser.feed({buffer_.data(), unparsed_});
  std::memmove(buffer_.data(), buffer_.data() + used, unparsed_ -= used);
}

void HttpSession::expect_progress(Clock::time_point start, std::size_t bytes_so_far) {
  deadline_ = std::min(Clock::now(), start + std::chrono::seconds(bytes_so_far / kLeastBytesPerSecond)) + kPatience;
}

}  // namespace opflake::http
