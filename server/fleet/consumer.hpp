#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "server/fleet/broker.hpp"

namespace opflake::fleet {

/// A message on lease. Its signals never throw: if one is lost, the message comes again.
class LeasedMessage {
 public:
  LeasedMessage(std::shared_ptr<Connection> connection, const BrokerStream& stream, natsMsg& message);

  std::string key;
  std::string body;
  std::uint64_t attempt = 0;  // 1 at its first delivery

  void renew() const { signal("+WPI"); }
  void acknowledge() const { signal("+ACK"); }
  void decline() const { signal(R"(-NAK {"delay":1000000000})"); }

 private:
  void signal(const char* word) const;

  std::shared_ptr<Connection> connection_;
  std::string reply_;
};

/// Takes messages from a durable consumer, one at a time, over whichever connection the broker has. For one thread at
/// a time.
class Consumer {
 public:
  Consumer(Broker& broker, const BrokerStream& stream, std::string name);

  /// Waits for a fraction of a second; nothing if no message came, or the consumer is out of reach.
  std::optional<LeasedMessage> next();

 private:
  void subscribe();
  std::optional<LeasedMessage> pull();

  Broker& broker_;
  BrokerStream stream_;
  std::string name_;
  std::shared_ptr<Connection> connection_;
  Owned<natsSubscription> inbox_{nullptr, natsSubscription_Destroy};
};

}  // namespace opflake::fleet
