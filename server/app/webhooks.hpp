#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "server/app/app.hpp"
#include "server/app/webhook_calls.hpp"
#include "server/ci/webhook.hpp"
#include "storage/sqlite/deliveries.hpp"

namespace opflake::app {

/// The webhook did not prove itself, or the project takes none from that provider.
struct Unproven : InputError {
  using InputError::InputError;
};

/// Returns once the delivery, if there is one, is on disk. Throws Unproven or InputError, having stored nothing.
WebhookCall receive_webhook(App& app, const std::string& project, ci::Provider provider, const ci::Webhook& webhook);

Page<Delivery> list_deliveries(App& app, std::string_view project, const store::DeliveryFilter& filter,
                               const Paging& paging);

/// Makes an unfinished delivery due at once. Throws NotFound, like the next, or InputError if it is done.
Delivery retry_delivery(App& app, std::string_view project, Id id);

/// Gives up on a failed delivery, so that it no longer blocks its commit.
Delivery dismiss_delivery(App& app, std::string_view project, Id id, std::string_view actor);

/// Fetches the results of every delivery that is due.
void fetch_deliveries(App& app, const std::stop_token& stop);

}  // namespace opflake::app
