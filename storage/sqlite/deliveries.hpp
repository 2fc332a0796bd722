#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/model/delivery.hpp"
#include "storage/model/page.hpp"

namespace opflake::store {

class Db;

/// It inherits the status that was last posted on its commit and root pipeline.
Id add_delivery(Db& db, Id project, std::string_view provider, const Event& event);

/// Saves all but its status.
void save_delivery(Db& db, const Delivery& delivery);

/// Saves its status for every delivery of its commit and root pipeline.
void save_status(Db& db, const Delivery& delivery);

/// The branch that the commit's pull or merge request is for; empty if no delivery told of one.
std::string base_of_commit(Db& db, Id project, std::string_view commit);

void remove_done_deliveries(Db& db, Time before);

std::optional<Delivery> find_delivery(Db& db, Id id);
std::optional<Delivery> find_delivery(Db& db, Id project, std::string_view provider, std::string_view key);

/// The waiting delivery that has been due for longest.
std::optional<Delivery> due_delivery(Db& db, Time now);

struct DeliveryFilter {
  std::optional<DeliveryState> state;
  std::string commit;
};

/// Newest first.
Page<Delivery> list_deliveries(Db& db, Id project, const DeliveryFilter& filter, const Paging& paging);

/// The newest delivery for each commit and root pipeline that the provider's last few hundred were about.
std::vector<Delivery> latest_deliveries(Db& db, Id project, std::string_view provider);

}  // namespace opflake::store
