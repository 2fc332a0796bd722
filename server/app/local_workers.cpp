#include "server/app/local_workers.hpp"

#include <spdlog/spdlog.h>

#include "probes/cpu/profile.hpp"
#include "server/runner/jobs.hpp"
#include "server/system/process.hpp"
#include "storage/model/errors.hpp"

namespace opflake::app {
namespace {

void work_through_queue(App& app, const std::stop_token& stop) {
  replay::Pool pool(pool_options(app.config()));
  const std::stop_callback cancel(stop, [&] { pool.cancel(); });
  constexpr auto kLanes = all_of<JobLane>();
  const int most_long = slots_for_long_work(app.config().workers);
  while (const std::optional<Job> job = app.jobs().take(stop, {kLanes.begin(), kLanes.end()}, most_long)) {
    try {
      app.jobs().finish(job->id, execute(*job, pool, app.config(), stop));
    } catch (...) {
      app.jobs().release(job->id);
      throw;
    }
  }
}

}  // namespace

replay::PoolOptions pool_options(const Config& config) {
  return {.probes = {config.probes.paths.begin(), config.probes.paths.end()},
          .cell_timeout = std::chrono::seconds(config.probes.cell_timeout_seconds),
          .memory_mib = config.probes.memory_mib};
}

WorkerStatus describe_host(const Config& config) {
  replay::Abilities abilities = replay::Pool(pool_options(config)).abilities();
  const cpu::Profile processor = cpu::host_profile();
  WorkerStatus status{.host = host_name(),
                      .cpu = processor.model_name,
                      .vendor = processor.vendor,
                      .levels = std::move(abilities.levels),
                      .onednn_versions = std::move(abilities.onednn_versions),
                      .slots = config.workers};
  for (const auto& [name, project] : config.projects) {
    if (project.runner) status.runners.push_back(name);
  }
  return status;
}

JobOutcome execute(const Job& job, replay::Pool& pool, const Config& config, const std::stop_token& stop) try {
  if (job.kind == JobKind::replay) return {.result = pool.run_job(job.request)};
  const auto& runner = config.project(job.project).runner;
  if (!runner) return {.error = "the project no longer has a runner"};
  const auto run = job.kind == JobKind::rerun ? runner::run_rerun : runner::run_bisect;
  return {.result = run(*runner, config.site_of(job.project), job.request, stop)};
} catch (const std::exception& error) {
  if (stop.stop_requested()) throw Unavailable("stopped");
  spdlog::warn("job {} is set aside: {}", job.id, error.what());
  return {.error = error.what()};
}

LocalWorkers::LocalWorkers(App& app) {
  if (app.config().workers == 0) return;
  app.workers = [host = describe_host(app.config())] { return std::vector{host}; };
  for (int i = 0; i < app.config().workers; ++i) {
    threads_.emplace_back("worker", std::chrono::seconds(1),
                          [&app](const std::stop_token& stop) { work_through_queue(app, stop); });
  }
}

}  // namespace opflake::app
