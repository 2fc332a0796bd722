#include "server/http/client.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <dlfcn.h>
#include <fmt/format.h>

#include <memory>

#include "server/http/curl.hpp"
#include "storage/model/errors.hpp"

namespace opflake::http {
namespace {

struct Download {
  std::string body;
  std::size_t most_bytes;
};

std::size_t receive(char* bytes, std::size_t /*one*/, std::size_t count, void* target) {
  auto& download = *static_cast<Download*>(target);
  if (download.body.size() + count > download.most_bytes) return 0;
  download.body.append(bytes, count);
  return count;
}

int is_stopped(void* call, curl_off_t /*to_get*/, curl_off_t /*got*/, curl_off_t /*to_send*/, curl_off_t /*sent*/) {
  return static_cast<const ClientRequest*>(call)->stop.stop_requested() ? 1 : 0;
}

Headers reply_headers(CURL* curl) {
  Headers headers;
  for (curl_header* field = nullptr; (field = OPFLAKE_CURL(curl_easy_nextheader)(curl, CURLH_HEADER, -1, field));) {
    headers[boost::to_lower_copy(std::string(field->name))] = field->value;
  }
  return headers;
}

}  // namespace

void* curl_symbol(const char* name) {
  static void* const library = ::dlopen("libcurl.so.4", RTLD_LAZY);
  void* const symbol = library ? ::dlsym(library, name) : nullptr;
  if (!symbol) throw std::runtime_error(fmt::format("cannot load {} from libcurl.so.4", name));
  return symbol;
}

Reply send(const ClientRequest& call) {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle(OPFLAKE_CURL(curl_easy_init)(),
                                                                   OPFLAKE_CURL(curl_easy_cleanup));
  CURL* curl = handle.get();
  const auto set_option = OPFLAKE_CURL(curl_easy_setopt);
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> fields(
      OPFLAKE_CURL(curl_slist_append)(nullptr, "Expect:"), OPFLAKE_CURL(curl_slist_free_all));
  for (const auto& [name, value] : call.headers) {
    if (value.find_first_of("\r\n") != std::string::npos) throw InputError(name + " holds a line break");
    OPFLAKE_CURL(curl_slist_append)(fields.get(), fmt::format("{}: {}", name, value).c_str());
  }
  Download download{.most_bytes = call.most_reply_bytes};
  set_option(curl, CURLOPT_URL, call.url.c_str());
  set_option(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  set_option(curl, CURLOPT_CUSTOMREQUEST, call.method.c_str());
  set_option(curl, CURLOPT_HTTPHEADER, fields.get());
  set_option(curl, CURLOPT_USERAGENT, "opflake");
  set_option(curl, CURLOPT_NOSIGNAL, 1L);
  set_option(curl, CURLOPT_CONNECTTIMEOUT, 15L);
  set_option(curl, CURLOPT_TIMEOUT, static_cast<long>(call.timeout.count()));
  set_option(curl, CURLOPT_WRITEFUNCTION, receive);
  set_option(curl, CURLOPT_WRITEDATA, &download);
  set_option(curl, CURLOPT_XFERINFOFUNCTION, is_stopped);
  set_option(curl, CURLOPT_XFERINFODATA, &call);
  set_option(curl, CURLOPT_NOPROGRESS, 0L);
  // The curl program reads this variable, but the library does not.
  if (const char* authorities = std::getenv("SSL_CERT_FILE"); authorities && *authorities)
    set_option(curl, CURLOPT_CAINFO, authorities);
  if (call.method != "GET") {
    set_option(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(call.body.size()));
    set_option(curl, CURLOPT_POSTFIELDS, call.body.empty() ? "" : &call.body.front());
  }

  const CURLcode result = OPFLAKE_CURL(curl_easy_perform)(curl);
  if (result == CURLE_WRITE_ERROR) throw LimitError(fmt::format("the reply is over {} bytes", call.most_reply_bytes));
  // The address is left out: its query may hold a signature.
  if (result != CURLE_OK) throw Unavailable(OPFLAKE_CURL(curl_easy_strerror)(result));
  long status = 0;
  OPFLAKE_CURL(curl_easy_getinfo)(curl, CURLINFO_RESPONSE_CODE, &status);
  return {static_cast<int>(status), reply_headers(curl), std::move(download.body)};
}

std::string escape(std::string_view text) { return boost::urls::encode(text, boost::urls::unreserved_chars); }

}  // namespace opflake::http
