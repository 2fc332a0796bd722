#include "server/app/webhooks.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "server/app/snapshot.hpp"
#include "server/app/uploads.hpp"
#include "server/ci/collect.hpp"
#include "server/ci/payload.hpp"

namespace opflake::app {
namespace {

constexpr int kMostFetchTries = 12;  // a second apart at first, and half an hour in all
constexpr int kTriesForALog = 5;     // half a minute
constexpr std::size_t kMostDeliveryNotes = 20;
constexpr std::chrono::days kLongestRun{5};
constexpr std::chrono::days kDeliveriesAreKeptFor{30};

const ci::ProviderSettings* provider_settings(const App& app, std::string_view project, ci::Provider provider) {
  const auto& providers = app.config().project(project).providers;
  const auto found = providers.find(provider);
  return found == providers.end() ? nullptr : &found->second;
}

Delivery require_delivery(store::Db& db, std::string_view project, Id id) {
  std::optional<Delivery> delivery = store::find_delivery(db, id);
  if (!delivery || delivery->project != project) throw NotFound(fmt::format("there is no delivery {}", id));
  return std::move(*delivery);
}

void make_due(store::Db& db, Delivery& delivery) {
  delivery.state = DeliveryState::waiting;
  delivery.tries = 0;
  delivery.due = Time::now();
  store::save_delivery(db, delivery);
}

void store_job(App& app, Delivery& delivery, const ci::CiJob& job, Report report) {
  const Event& event = delivery.event;
  const Receipt receipt = accept_upload(app, {.project = delivery.project,
                                              .stated = {.commit = event.commit,
                                                         .branch = event.branch,
                                                         .tag = event.tag,
                                                         .job = job.name,
                                                         .run = event.run,
                                                         .attempt = job.attempt,
                                                         .url = job.url,
                                                         .started = job.started.value_or(Time()),
                                                         .workflow = event.workflow,
                                                         .occasional = event.occasional},
                                              .identity = fmt::format("{} {}", delivery.provider, job.id),
                                              .report = std::move(report)});
  if (!std::ranges::count(delivery.runs, receipt.run.id)) delivery.runs.push_back(receipt.run.id);
}

void add_note(Delivery& delivery, std::string note) {
  if (delivery.notes.size() < kMostDeliveryNotes) delivery.notes.push_back(std::move(note));
}

std::string why_nothing_is_stored(const std::vector<ci::CiJob>& jobs, const ci::ProviderSettings& settings) {
  if (jobs.empty()) return "the provider lists no job that has ended";
  if (std::ranges::any_of(jobs, [&](const ci::CiJob& job) { return ci::matches_pattern(settings.jobs, job.name); })) {
    return "its jobs passed, and neither their logs nor their artifacts hold a test result";
  }
  return fmt::format(R"(jobs = "{}" matches none of its jobs, such as "{}")", settings.jobs, jobs.back().name);
}

// What it gets done stays in `delivery`, also when it throws.
void fetch_jobs(App& app, Delivery& delivery, const std::stop_token& stop) {
  const ci::Provider provider = parse_name<ci::Provider>(delivery.provider).value();
  const ci::ProviderSettings* settings = provider_settings(app, delivery.project, provider);
  if (!settings) throw InputError("the provider is no longer in the project's configuration");
  const ci::ProviderDialect& dialect = ci::dialect_of(provider);
  const ci::Api api = dialect.connect(*settings, stop);
  ci::Collector collector(api, delivery.tries < kTriesForALog);
  const std::vector<ci::CiJob> jobs = dialect.list_jobs(api, *settings, delivery.event);
  std::exception_ptr held_up;
  for (const ci::CiJob& job : jobs) {
    const bool fetched = std::ranges::count(delivery.fetched, job.id) > 0;
    // The collector needs the reports of no known job each time.
    if (!job.log.empty() && (fetched || !ci::matches_pattern(settings->jobs, job.name))) continue;
    try {
      ci::Collected collected = collector.collect(job);
      if (fetched) continue;
      if (collected.report) store_job(app, delivery, job, std::move(*collected.report));
      delivery.fetched.push_back(job.id);
      for (const std::string& note : collected.notes) add_note(delivery, fmt::format("{}: {}", job.name, note));
    } catch (const ci::NotInStore&) {
      if (job.log.empty()) throw;
      held_up = std::current_exception();  // one job's missing file must not hide the failures of the rest
    }
  }
  if (held_up) std::rethrow_exception(held_up);
  if (delivery.runs.empty()) add_note(delivery, why_nothing_is_stored(jobs, *settings));
}

void try_delivery(App& app, Delivery& delivery, const std::stop_token& stop) try {
  fetch_jobs(app, delivery, stop);
  delivery.state = DeliveryState::done;
  delivery.error.clear();
  delivery.fetched.clear();
} catch (const std::exception& error) {
  if (stop.stop_requested()) return;
  delivery.error = error.what();
  const auto* pause = dynamic_cast<const ci::NotYet*>(&error);
  if (pause && Time::now() < delivery.received + kLongestRun) {
    delivery.due = Time::now() + pause->wait;
    return;
  }
  delivery.due = Time::now() + std::chrono::seconds(1 << delivery.tries++);
  if (!dynamic_cast<const Unavailable*>(&error) || delivery.tries >= kMostFetchTries) {
    delivery.state = DeliveryState::failed;
    spdlog::warn("delivery {} of project {} failed: {}", delivery.id, delivery.project, delivery.error);
  }
}

void accept_webhook(App& app, const std::string& project, const ci::Webhook& webhook, WebhookCall& call) {
  const ci::ProviderSettings* settings = provider_settings(app, project, call.provider);
  if (!settings || !ci::dialect_of(call.provider).authenticate(webhook, settings->secret)) {
    // The caller is not told which.
    call.detail = settings ? "its signature or secret is missing, wrong or too old"
                           : "the project's configuration does not name this provider";
    throw Unproven("the signature or secret is wrong or too old, or the project has no such provider configured");
  }
  const std::optional<Event> event = ci::read_event(call.provider, webhook, *settings);
  if (!event) {
    call.outcome = CallOutcome::ignored;
    call.detail = fmt::format("the {} event announces no finished work", ci::kind_of(webhook));
    return;
  }
  const std::string_view provider = name_of(call.provider);
  app.store().write([&](store::Db& db) {
    store::remove_done_deliveries(db, Time::now() - kDeliveriesAreKeptFor);
    const Id project_id = require_project(db, project).id;
    std::optional<Delivery> known = store::find_delivery(db, project_id, provider, event->key);
    call.delivery = known ? known->id : store::add_delivery(db, project_id, provider, *event);
    call.outcome = known ? CallOutcome::duplicate : CallOutcome::stored;
    call.detail = fmt::format("run {} {}", event->run, known ? "was announced before" : "is to be fetched");
    if (!known) return;
    Delivery& earlier = *known;
    if (earlier.state == DeliveryState::done) return;
    const bool run_was_going = !earlier.event.finished;
    if (run_was_going) earlier.event = *event;
    if (run_was_going || earlier.state != DeliveryState::waiting) make_due(db, earlier);
  });
  app.notice_delivery();
}

}  // namespace

WebhookCall receive_webhook(App& app, const std::string& project, ci::Provider provider, const ci::Webhook& webhook) {
  WebhookCall call{.provider = provider, .received = webhook.received};
  const auto remember = [&] {
    const std::optional<store::Project> stored = store::find_project(*app.store().read(), project);
    if (stored) app.cache(stored->id).webhook_calls.add(call);
  };
  try {
    accept_webhook(app, project, webhook, call);
  } catch (const InputError& error) {
    if (call.detail.empty()) call.detail = ci::as_label(error.what());
    remember();
    throw;
  }
  remember();
  return call;
}

Page<Delivery> list_deliveries(App& app, std::string_view project, const store::DeliveryFilter& filter,
                               const Paging& paging) {
  const auto db = app.store().read();
  return store::list_deliveries(*db, require_project(*db, project).id, filter, paging);
}

Delivery retry_delivery(App& app, std::string_view project, Id id) {
  Delivery delivery;
  app.store().write([&](store::Db& db) {
    delivery = require_delivery(db, project, id);
    if (delivery.state == DeliveryState::done) throw InputError("this delivery is done, and has nothing left to fetch");
    make_due(db, delivery);
  });
  app.notice_delivery();
  return delivery;
}

Delivery dismiss_delivery(App& app, std::string_view project, Id id, std::string_view actor) {
  Delivery delivery;
  app.store().write([&](store::Db& db) {
    delivery = require_delivery(db, project, id);
    if (delivery.state != DeliveryState::failed) throw InputError("only a failed delivery can be dismissed");
    delivery.state = DeliveryState::dismissed;
    store::save_delivery(db, delivery);
    store::audit(db, require_project(db, project).id, actor, "delivery.dismiss",
                 fmt::format("{} run {} at {}", delivery.provider, delivery.event.run, delivery.event.commit));
  });
  return delivery;
}

void fetch_deliveries(App& app, const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    std::optional<Delivery> delivery = store::due_delivery(*app.store().read(), Time::now());
    if (!delivery) return;
    const Time was_due = delivery->due;
    try_delivery(app, *delivery, stop);
    app.store().write([&](store::Db& db) {
      // A webhook or a retry that came meanwhile gets a try of its own.
      const Delivery stored = store::find_delivery(db, delivery->id).value();
      if (delivery->state == DeliveryState::done || stored.due == was_due) return store::save_delivery(db, *delivery);
      delivery->event = stored.event;
      make_due(db, *delivery);
    });
    app.notice_work();
  }
}

}  // namespace opflake::app
