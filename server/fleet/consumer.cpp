#include "server/fleet/consumer.hpp"

#include <spdlog/spdlog.h>

#include <cstring>
#include <thread>

namespace opflake::fleet {
namespace {

constexpr std::chrono::milliseconds kPullWait{300};

}  // namespace

LeasedMessage::LeasedMessage(std::shared_ptr<Connection> connection, const BrokerStream& stream, natsMsg& message)
    : key(natsMsg_GetSubject(&message) + std::strlen(stream.prefix)),
      body(std::string_view(natsMsg_GetData(&message), natsMsg_GetDataLength(&message))),
      attempt(made("a delivery", jsMsgMetaData_Destroy, natsMsg_GetMetaData, &message)->NumDelivered),
      connection_(std::move(connection)),
      reply_(natsMsg_GetReply(&message)) {}

void LeasedMessage::signal(const char* word) const {
  natsConnection_PublishString(connection_->nats_.get(), reply_.c_str(), word);
}

Consumer::Consumer(Broker& broker, const BrokerStream& stream, std::string name)
    : broker_(broker), stream_(stream), name_(std::move(name)) {}

std::optional<LeasedMessage> Consumer::next() try {
  if (!inbox_) subscribe();
  return pull();
} catch (const Unavailable& error) {
  spdlog::trace("consumer {}: {}", name_, error.what());
  inbox_.reset();
  std::this_thread::sleep_for(kPullWait);
  return std::nullopt;
}

void Consumer::subscribe() {
  connection_ = broker_.current();
  // A pull from a consumer that is not there yet would get no answer at all.
  connection_->delivered_up_to(stream_, name_);
  const auto subject = made("an inbox", natsInbox_Destroy, natsInbox_Create);
  inbox_ = made("cannot subscribe", natsSubscription_Destroy, natsConnection_SubscribeSync, connection_->nats_.get(),
                subject.get());
}

// libnats 3.4's own fetch gives up 10 ms after its request expires. On a busy host it then has two requests open, and
// the second message waits in the client while its lease runs out. So each request is seen through to its answer.
std::optional<LeasedMessage> Consumer::pull() {
  const std::string subject = fmt::format("$JS.API.CONSUMER.MSG.NEXT.{}.{}", stream_.name, name_);
  const std::string request = fmt::format(R"({{"batch":1,"expires":{}}})", nanoseconds_of(kPullWait));
  expect_ok(natsConnection_PublishRequestString(connection_->nats_.get(), subject.c_str(),
                                                natsSubscription_GetSubject(inbox_.get()), request.c_str()),
            "cannot pull");
  const auto message = made("no answer", natsMsg_Destroy, natsSubscription_NextMsg, inbox_.get(), kReplyMilliseconds);
  if (natsMsg_GetReply(message.get())) return LeasedMessage(connection_, stream_, *message);
  const char* status = "";
  natsMsgHeader_Get(message.get(), "Status", &status);
  if (status != std::string_view("408")) throw Unavailable(fmt::format("status {}", status));
  return std::nullopt;
}

}  // namespace opflake::fleet
