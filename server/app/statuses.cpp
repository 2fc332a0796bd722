#include "server/app/statuses.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "server/app/release.hpp"
#include "server/ci/client/daemon.hpp"
#include "server/ci/webhook.hpp"
#include "server/ingest/text/clean.hpp"
#include "storage/sqlite/deliveries.hpp"

namespace opflake::app {
namespace {

constexpr std::chrono::days kStatusesFollowFor{7};

// Once a commit is on the branch that its pull request was for, the question is again whether it may ship.
std::string base_for(ProjectSnapshot& snapshot, const std::string& commit) {
  std::string base = store::base_of_commit(snapshot.db(), snapshot.project().id, commit);
  const auto revision = store::find_revision(snapshot.db(), snapshot.project().id, commit);
  return revision && std::ranges::count(store::branches_of(snapshot.db(), revision->id), base) ? "" : base;
}

// Nothing while the first results are being fetched: there would be nothing to say.
std::optional<ci::Status> status_of_gate(App& app, const Delivery& delivery) {
  ProjectSnapshot snapshot(app, delivery.project);
  const std::string& commit = delivery.event.commit;
  const std::string base = base_for(snapshot, commit);
  const CommitGate answer = gate_of(snapshot, commit, base);
  const analysis::Gate& gate = answer.gate;
  ci::Status status{.description = ingest::valid_utf8(gate.summary.substr(0, 135))};  // GitHub takes 140 characters
  if (gate.decision == analysis::Decision::pass) status.state = ci::StatusState::success;
  if (gate.decision == analysis::Decision::block) status.state = ci::StatusState::failure;
  if (status.state == ci::StatusState::pending && delivery.status.empty() && delivery.state == DeliveryState::waiting) {
    return std::nullopt;
  }
  if (const std::string& url = app.config().public_url; !url.empty()) {
    status.url = ci::dashboard_address(
        url, delivery.project, "/release?commit=" + commit + (base.empty() ? "" : "&base=" + http::escape(base)));
  }
  return status;
}

// Returns how long it may be until the next look.
std::chrono::seconds update_status(App& app, Delivery delivery, const ci::ProviderDialect& dialect,
                                   const ci::Api& api) {
  using namespace std::chrono_literals;
  const std::optional<ci::Status> status = status_of_gate(app, delivery);
  if (!status) return 0s;
  const bool pending = status->state == ci::StatusState::pending;
  const bool fresh = Time::now() < delivery.received + 1h;
  std::chrono::seconds pause = !fresh ? 60s : pending ? 0s : 2s;
  // GitLab refuses to go from pending to pending.
  const std::string text = pending ? "pending" : fmt::format("{}: {}", name_of(status->state), status->description);
  if (text == delivery.status && delivery.status_error.empty()) return pause;
  try {
    if (text != delivery.status) dialect.post_status(api, delivery.event, *status);
    delivery.status = text;
    delivery.status_error.clear();
  } catch (const ci::NotYet& error) {
    delivery.status_error = error.what();
    pause = error.wait;
  } catch (const Unavailable& error) {
    pause = delivery.status_error.empty() ? 1s : 30s;
    delivery.status_error = error.what();
  } catch (const InputError& error) {
    delivery.status_error = error.what();
    pause = 1h;
  }
  app.store().write([&](store::Db& db) { store::save_status(db, delivery); });
  return pause;
}

}  // namespace

void StatusPoster::operator()(const std::stop_token& stop) {
  std::erase_if(next_look_, [now = Time::now()](const auto& look) { return look.second <= now; });
  for (const auto& [name, project] : app_.config().projects) {
    for (const auto& [provider, settings] : project.providers) {
      if (!settings.post_status) continue;
      const std::optional<store::Project> stored = store::find_project(*app_.store().read(), name);
      if (!stored) continue;  // the daemon is still starting
      const ci::ProviderDialect& dialect = ci::dialect_of(provider);
      const ci::Api api = dialect.connect(settings, stop);
      const std::vector<Delivery> latest =
          store::latest_deliveries(*app_.store().read(), stored->id, name_of(provider));
      for (const Delivery& delivery : latest) {
        if (stop.stop_requested() || delivery.received + kStatusesFollowFor < Time::now()) break;
        if (next_look_.contains(delivery.id)) continue;
        const std::chrono::seconds pause = update_status(app_, delivery, dialect, api);
        next_look_[delivery.id] = Time::now() + pause;
      }
    }
  }
}

}  // namespace opflake::app
