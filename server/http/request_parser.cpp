#include "server/http/request_parser.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/locale/encoding_utf.hpp>
#include <boost/url/parse.hpp>
#include <fmt/format.h>

#include <algorithm>

namespace opflake::http {
namespace {

namespace beast = boost::beast;

// What comes in an address is stored, and sent back in JSON and logs.
std::string checked_text(std::string text) {
  const auto is_control = [](unsigned char byte) { return byte < ' '; };
  if (boost::locale::conv::utf_to_utf<char>(text) != text || std::ranges::any_of(text, is_control)) {
    throw BadRequest(400, "the address holds a control character, or bytes that are not UTF-8");
  }
  return text;
}

void read_target(std::string_view target, Request& request) {
  const auto address = boost::urls::parse_origin_form(target);
  if (!address) throw BadRequest(400, "the address is not valid: percent-encode its special characters");
  for (std::string segment : address->segments()) request.path.push_back(checked_text(std::move(segment)));
  boost::urls::encoding_opts form;
  form.space_as_plus = true;
  for (const auto& parameter : address->encoded_params()) {
    request.query[checked_text(parameter.key.decode(form))] = checked_text(parameter.value.decode(form));
  }
}

}  // namespace

class RequestParser::Beast : public beast::http::basic_parser<true> {
 public:
  explicit Beast(Request& request) : request_(request) {
    header_limit(kMostHeadBytes);
    body_limit(UINT64_MAX);  // the route's limit is known only after the head
  }

 private:
  using Text = beast::string_view;
  using Error = beast::error_code;

  void on_request_impl(beast::http::verb /*verb*/, Text method, Text target, int /*version*/,
                       Error& /*error*/) override {
    request_.method = method;
    read_target(target, request_);
  }
  void on_field_impl(beast::http::field /*field*/, Text name, Text value, Error& /*error*/) override {
    if (is_header_done()) return;  // a trailer must not change what was admitted
    request_.headers[boost::to_lower_copy(std::string(name))] = value;
  }
  std::size_t on_body_impl(Text bytes, Error& /*error*/) override {
    request_.body.append(bytes.data(), bytes.size());
    return bytes.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t /*left*/, Text bytes, Error& error) override {
    return on_body_impl(bytes, error);
  }
  void on_response_impl(int /*code*/, Text /*reason*/, int /*version*/, Error& /*error*/) override {}
  void on_header_impl(Error& /*error*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, Error& /*error*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, Text /*extensions*/, Error& /*error*/) override {}
  void on_finish_impl(Error& /*error*/) override {}

  Request& request_;
};

RequestParser::RequestParser(Request& request) : parser_(std::make_unique<Beast>(request)) {}

RequestParser::~RequestParser() = default;

std::size_t RequestParser::feed(std::string_view bytes) {
  beast::error_code error;
  parser_->eager(has_head());
  const std::size_t used = parser_->put(boost::asio::buffer(bytes), error);
  const bool starved = error == beast::http::error::need_more;
  if (error == beast::http::error::header_limit || (starved && bytes.size() - used > kMostHeadBytes)) {
    throw BadRequest(431, fmt::format("a request's head is at most {} bytes", kMostHeadBytes));
  }
  if (error && !starved) throw BadRequest(400, "this is not valid HTTP: " + error.message());
  return used;
}

bool RequestParser::has_head() const { return parser_->is_header_done(); }

bool RequestParser::is_done() const { return parser_->is_done(); }

bool RequestParser::keep_alive() const { return parser_->keep_alive(); }

std::optional<std::size_t> RequestParser::declared_length() const {
  const auto length = parser_->content_length();
  return length ? std::optional<std::size_t>(*length) : std::nullopt;
}

}  // namespace opflake::http
