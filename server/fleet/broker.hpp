#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "server/app/config.hpp"
#include "server/fleet/library.hpp"

/// The little of NATS JetStream that the fleet uses. A call that the broker does not carry out throws Unavailable.
namespace opflake::fleet {

struct BrokerStream {
  const char* name;
  const char* prefix;  // of its subjects, with the final dot
};

struct StoredMessage {
  std::uint64_t sequence = 0;
  std::string body;
};

/// One connection, which is never resumed once it breaks: a restarted broker numbers its messages afresh, so an
/// acknowledgement that outlived the connection could remove another message. A message's `key` is its subject without
/// the stream's prefix.
class Connection {
 public:
  explicit Connection(natsOptions* options);

  bool is_open() const;
  bool fits(std::string_view body) const;

  /// A stream whose messages stay until they are acknowledged.
  void declare_work_queue(const BrokerStream& stream);
  /// A stream that keeps each key's last message for a while, as a key-value bucket does.
  void declare_register(const BrokerStream& stream, std::chrono::seconds time_to_live);
  void declare_consumer(const BrokerStream& stream, const std::string& name, const std::string& keys,
                        std::chrono::seconds lease);

  /// Returns once the broker has it. With `once`, a repeat of the key within a few seconds is dropped.
  void publish(const BrokerStream& stream, const std::string& key, std::string_view body, bool once = true);

  std::set<std::string> keys(const BrokerStream& stream);
  std::optional<StoredMessage> find(const BrokerStream& stream, const std::string& key);
  void remove(const BrokerStream& stream, const std::string& key);

  /// The sequence number of the last message that the consumer has handed out.
  std::uint64_t delivered_up_to(const BrokerStream& stream, const std::string& consumer);

 private:
  friend class LeasedMessage;
  friend class Consumer;

  void declare(const BrokerStream& stream, jsStreamConfig& config);

  Owned<natsConnection> nats_{nullptr, natsConnection_Destroy};
  Owned<jsCtx> jetstream_{nullptr, jsCtx_Destroy};
};

/// Keeps a connection, and says in the log when it comes and goes.
class Broker {
 public:
  /// Does not connect yet. Throws InputError for settings that could never work.
  explicit Broker(const NatsConfig& config);

  /// The connection, made anew if it has broken. For one thread.
  std::shared_ptr<Connection> connect();
  /// For every other thread; throws Unavailable while there is none.
  std::shared_ptr<Connection> current();

  /// How the connecting thread's last round went; only a change is logged. No trouble is an empty text.
  void report(const std::string& trouble);

 private:
  std::string address_;  // without credentials
  Owned<natsOptions> options_{nullptr, natsOptions_Destroy};
  std::mutex mutex_;
  std::shared_ptr<Connection> connection_;
  std::optional<std::string> reported_;
};

}  // namespace opflake::fleet
