#include "server/fleet/broker.hpp"

#include <fmt/format.h>
#include <re2/re2.h>
#include <spdlog/spdlog.h>

#include <cstring>
#include <utility>

#include "server/system/files.hpp"

namespace opflake::fleet {
namespace {

constexpr std::int64_t kConnectMilliseconds = 3000;
constexpr std::chrono::seconds kDuplicatesWindow{3};
constexpr std::size_t kRoomForHeaders = 1024;

void set_credentials(natsOptions* options, const NatsConfig& config) {
  if (config.certificate.empty() != config.key.empty()) throw InputError("nats needs both certificate and key");
  // The library would open the file only when it connects, and go on failing there.
  if (!config.credentials.empty()) {
    read_file(config.credentials);
    expect_ok<InputError>(natsOptions_SetUserCredentialsFromFiles(options, config.credentials.c_str(), nullptr),
                          "nats.credentials");
  }
  if (config.url.starts_with("tls://") || !config.ca.empty() || !config.key.empty())
    expect_ok<InputError>(natsOptions_SetSecure(options, true), "TLS for NATS");
  if (!config.ca.empty())
    expect_ok<InputError>(natsOptions_LoadCATrustedCertificates(options, config.ca.c_str()), "nats.ca");
  if (!config.key.empty()) {
    expect_ok<InputError>(natsOptions_LoadCertificatesChain(options, config.certificate.c_str(), config.key.c_str()),
                          "nats.certificate");
  }
}

// The host and port. Credentials may hold any character, so all up to the last "@" goes, and no message quotes them.
std::string address_in(const std::string& url) {
  static const RE2 form(R"((?:nats://|tls://)?(?:.*@)?((?:[\w.-]+|\[[[:xdigit:]:.]+\])(?::\d{1,5})?)/?)");
  std::string address;
  if (!RE2::FullMatch(url, form, &address))
    throw InputError("the NATS URL must name one server, as nats://HOST:PORT or tls://HOST:PORT");
  return address;
}

}  // namespace

Connection::Connection(natsOptions* options)
    : nats_(made("cannot connect", natsConnection_Destroy, natsConnection_Connect, options)),
      jetstream_(made("JetStream", jsCtx_Destroy, natsConnection_JetStream, nats_.get(), nullptr)) {}

bool Connection::is_open() const { return natsConnection_Status(nats_.get()) == NATS_CONN_STATUS_CONNECTED; }

bool Connection::fits(std::string_view body) const {
  return std::cmp_less_equal(body.size() + kRoomForHeaders, natsConnection_GetMaxPayload(nats_.get()));
}

void Connection::declare(const BrokerStream& stream, jsStreamConfig& config) {
  const std::string pattern = fmt::format("{}>", stream.prefix);
  const char* subjects = pattern.c_str();
  config.Name = stream.name;
  config.Subjects = &subjects;
  config.SubjectsLen = 1;
  // Whatever the broker loses is made again from the job table.
  config.Storage = js_MemoryStorage;
  config.Duplicates = nanoseconds_of(kDuplicatesWindow);
  jsErrCode code{};
  natsStatus status = js_AddStream(nullptr, jetstream_.get(), &config, nullptr, &code);
  if (code == JSStreamNameExistErr) status = js_UpdateStream(nullptr, jetstream_.get(), &config, nullptr, &code);
  if (status == NATS_NO_RESPONDERS || code == JSNotEnabledErr)
    throw Unavailable("JetStream is off; start nats-server with -js");
  expect_ok(status, fmt::format("cannot declare {}", stream.name));
}

void Connection::declare_work_queue(const BrokerStream& stream) {
  jsStreamConfig config;
  jsStreamConfig_Init(&config);
  config.Retention = js_WorkQueuePolicy;
  declare(stream, config);
}

void Connection::declare_register(const BrokerStream& stream, std::chrono::seconds time_to_live) {
  jsStreamConfig config;
  jsStreamConfig_Init(&config);
  config.MaxMsgsPerSubject = 1;
  config.MaxAge = nanoseconds_of(time_to_live);
  declare(stream, config);
}

void Connection::declare_consumer(const BrokerStream& stream, const std::string& name, const std::string& keys,
                                  std::chrono::seconds lease) {
  const std::string filter = stream.prefix + keys;
  jsConsumerConfig config;
  jsConsumerConfig_Init(&config);
  config.Durable = name.c_str();
  config.FilterSubject = filter.c_str();
  config.AckPolicy = js_AckExplicit;
  config.AckWait = nanoseconds_of(lease);
  // The daemon's window is the limit.
  config.MaxAckPending = config.MaxWaiting = 1 << 16;
  expect_ok(js_AddConsumer(nullptr, jetstream_.get(), stream.name, &config, nullptr, nullptr),
            "cannot declare the consumer " + name);
}

void Connection::publish(const BrokerStream& stream, const std::string& key, std::string_view body, bool once) {
  jsPubOptions options;
  jsPubOptions_Init(&options);
  if (once) options.MsgId = key.c_str();
  const natsStatus status =
      js_Publish(nullptr, jetstream_.get(), (stream.prefix + key).c_str(), body.data(), body.size(), &options, nullptr);
  if (status == NATS_NO_RESPONDERS) throw Unavailable("no daemon has set up its queues here yet");
  expect_ok(status, "cannot publish");
}

std::set<std::string> Connection::keys(const BrokerStream& stream) {
  jsOptions options;
  jsOptions_Init(&options);
  options.Stream.Info.SubjectsFilter = ">";
  const auto info = made(fmt::format("cannot list {}", stream.name), jsStreamInfo_Destroy, js_GetStreamInfo,
                         jetstream_.get(), stream.name, &options, nullptr);
  std::set<std::string> keys;
  for (int i = 0; info->State.Subjects && i < info->State.Subjects->Count; ++i)
    keys.emplace(info->State.Subjects->List[i].Subject + std::strlen(stream.prefix));
  return keys;
}

std::optional<StoredMessage> Connection::find(const BrokerStream& stream, const std::string& key) {
  natsMsg* found = nullptr;
  const natsStatus status =
      js_GetLastMsg(&found, jetstream_.get(), stream.name, (stream.prefix + key).c_str(), nullptr, nullptr);
  if (status == NATS_NOT_FOUND) return std::nullopt;
  expect_ok(status, "cannot read a message");
  const Owned<natsMsg> message(found, natsMsg_Destroy);
  const std::string_view body(natsMsg_GetData(found), natsMsg_GetDataLength(found));
  return StoredMessage{natsMsg_GetSequence(found), std::string(body)};
}

void Connection::remove(const BrokerStream& stream, const std::string& key) {
  // It fails where the message has been acknowledged meanwhile.
  if (const auto message = find(stream, key))
    js_DeleteMsg(jetstream_.get(), stream.name, message->sequence, nullptr, nullptr);
}

std::uint64_t Connection::delivered_up_to(const BrokerStream& stream, const std::string& consumer) {
  return made("cannot find the consumer " + consumer, jsConsumerInfo_Destroy, js_GetConsumerInfo, jetstream_.get(),
              stream.name, consumer.c_str(), nullptr, nullptr)
      ->Delivered.Stream;
}

Broker::Broker(const NatsConfig& config)
    : address_(address_in(config.url)), options_(made("NATS", natsOptions_Destroy, natsOptions_Create)) {
  natsOptions* options = options_.get();
  expect_ok<InputError>(natsOptions_SetURL(options, config.url.c_str()), "the NATS URL");
  natsOptions_SetName(options, "opflake");
  natsOptions_SetAllowReconnect(options, false);
  natsOptions_SetSendAsap(options, true);
  natsOptions_SetTimeout(options, kConnectMilliseconds);
  natsOptions_SetWriteDeadline(options, kReplyMilliseconds);
  natsOptions_SetPingInterval(options, kReplyMilliseconds);
  set_credentials(options, config);
}

std::shared_ptr<Connection> Broker::connect() {
  if (!connection_ || !connection_->is_open()) {
    auto fresh = std::make_shared<Connection>(options_.get());
    const std::scoped_lock lock(mutex_);
    connection_ = std::move(fresh);
  }
  return connection_;
}

std::shared_ptr<Connection> Broker::current() {
  const std::scoped_lock lock(mutex_);
  if (!connection_ || !connection_->is_open()) throw Unavailable("not connected");
  return connection_;
}

void Broker::report(const std::string& trouble) {
  if (std::exchange(reported_, trouble) == trouble) return;
  if (trouble.empty()) {
    spdlog::info("NATS at {}: connected", address_);
  } else {
    spdlog::warn("NATS at {}: {}; trying again", address_, trouble);
  }
}

}  // namespace opflake::fleet
