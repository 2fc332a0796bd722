#include "server/replay/pool.hpp"

#include <fmt/format.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include <algorithm>
#include <functional>
#include <set>

#include "probes/cpu/levels.hpp"
#include "server/replay/study.hpp"
#include "server/system/files.hpp"
#include "storage/json/replay.hpp"

namespace opflake::replay {
namespace {

std::string host_name() {
  utsname system{};
  ::uname(&system);
  return system.nodename;
}

void check_request(const ReplayRequest& request) {
  if (request.trials && *request.trials < 1) throw InputError("there must be at least 1 trial");
  if (request.trials > spec::kMostTrials) throw LimitError(fmt::format("the limit is {} trials", spec::kMostTrials));
  for (int threads : request.threads) {
    if (threads < 1) throw InputError("a thread count must be at least 1");
    if (threads > spec::kMostThreads) throw LimitError(fmt::format("the limit is {} threads", spec::kMostThreads));
  }
}

Replay describe_case(const spec::OpCase& opcase, const ReplayRequest& request) {
  Replay replay{.name = opcase.name,
                .op = opcase.op,
                .dtype = opcase.src().dtype,
                .shape = opcase.src().shape,
                .output_shape = opcase.output.shape,
                .opcase = request.opcase,
                .framework = opcase.framework,
                .notes = opcase.notes,
                .tolerance = opcase.tolerance,
                .threads = request.threads.empty() ? opcase.threads : request.threads[0],
                .generated_inputs = opcase.random(),
                .reported_failing = opcase.actual.has_value()};
  if (!spec::owns_results(opcase) && (opcase.actual || opcase.expected)) {
    replay.notes.emplace_back(
        "The case's `actual` and `expected` were not judged: it has no seed, so their inputs are unknown.");
  }
  return replay;
}

std::optional<Inspection> inspect_worst(Bench& bench, const Matrix& matrix) {
  const Matrix running = matrix.running();
  const auto concern = [](const ReplayCell& cell) {
    return cell.failures || shows_wrong_result(cell) ? *cell.over_envelope : -1;
  };
  const auto worst = std::ranges::max_element(running.cells, {}, concern);
  if (worst == running.cells.end() || concern(*worst) < 0) return std::nullopt;
  return bench.inspect(running.places[worst - running.cells.begin()], matrix.variation, worst->worst_trial);
}

}  // namespace

struct Pool::State {
  std::vector<std::filesystem::path> probes;
  std::vector<Isa> levels = cpu::host_levels();
  Workplace workplace;
  std::map<std::pair<std::size_t, Isa>, Worker> workers;

  Worker& worker(std::size_t probe, Isa level) {
    return workers.try_emplace({probe, level}, probes[probe], level, workplace).first->second;
  }

  std::string version_of(std::size_t probe) const {
    for (const auto& [key, started] : workers) {
      if (key.first == probe && !started.onednn_version().empty()) return started.onednn_version();
    }
    return {};
  }

  // Calls `visit` for each cell that the request asks for, in order, whether or not this host can run it.
  void for_each_cell(const ReplayRequest& request, const std::function<void(Isa, Backend, std::size_t)>& visit) const {
    std::set<Isa> isas(request.isas.begin(), request.isas.end());
    if (isas.empty()) {
      isas = {Isa::avx, Isa::avx2, Isa::avx512};
      isas.insert(levels.begin(), levels.end());
    }
    for (Isa isa : isas) {
      for (Backend backend : all_of<Backend>()) {
        if (!request.backends.empty() && std::ranges::count(request.backends, backend) == 0) continue;
        for (std::size_t probe = 0; probe < (backend == Backend::onednn ? probes.size() : 1); ++probe)
          visit(isa, backend, probe);
      }
    }
  }

  bool has(Isa level) const { return std::ranges::count(levels, level); }

  void label_cells(const ReplayRequest& request, const Matrix& matrix, Replay& replay) const {
    auto ran = matrix.cells.begin();
    for_each_cell(request, [&](Isa isa, Backend backend, std::size_t probe) {
      ReplayCell& cell = replay.cells.emplace_back(has(isa) ? *ran++ : ReplayCell{});
      if (!has(isa)) cell.detail = fmt::format("this host's CPU has no {}", name_of(isa));
      cell.isa = isa;
      cell.backend = backend;
      cell.host = host_name();
      if (backend == Backend::onednn) cell.onednn_version = version_of(probe);
    });
  }

  Replay run(const ReplayRequest& request, const spec::OpCase& opcase) {
    std::vector<Place> places;
    Worker* preparer = nullptr;
    for_each_cell(request, [&](Isa isa, Backend backend, std::size_t probe) {
      if (!has(isa)) return;
      places.push_back({isa, backend, &worker(probe, isa)});
      if (probe == 0) preparer = places.back().worker;
    });
    Bench bench(opcase, request.opcase, preparer ? *preparer : worker(0, levels.back()), workplace);
    bench.warm_up(places);

    Replay replay = describe_case(opcase, request);
    spec::Answer judged = bench.judge();
    replay.scale = judged.scale;
    replay.envelope = judged.envelope;
    replay.actual = std::move(judged.output);
    replay.expected = std::move(judged.expected);
    replay.actual_spreads = judged.cell.spreads;
    const Matrix matrix = judged.error.empty() ? run_matrix(bench, request, places, replay)
                                               : Matrix{places, std::vector(places.size(), judged.cell)};
    replay.worst = inspect_worst(bench, matrix);
    if (!request.trials) explain_wrong_result(bench, matrix, replay);
    label_cells(request, matrix, replay);
    return replay;
  }
};

Pool::Pool(PoolOptions options) : state_(std::make_unique<State>()) {
  state_->probes =
      options.probes.empty() ? std::vector{install_root() / "bin/opflake-probe"} : std::move(options.probes);
  state_->workplace = {Descriptor(checked(::memfd_create("opflake-trials", MFD_CLOEXEC), "memfd_create")),
                       Descriptor(checked(::eventfd(0, EFD_CLOEXEC), "eventfd")), options.cell_timeout,
                       options.memory_mib};
}

// Killed together, they free their memory side by side.
Pool::~Pool() {
  for (auto& [key, worker] : state_->workers) worker.signal_stop();
}

Replay Pool::run(const ReplayRequest& request) {
  if (wait_readable(state_->workplace.cancelled.get(), {})) throw Unavailable("the replay was cancelled");
  check_request(request);
  const spec::OpCase opcase = spec::parse_case(request.opcase);
  try {
    Replay replay = state_->run(request, opcase);
    for (auto& [key, worker] : state_->workers) worker.release();
    checked(::ftruncate(state_->workplace.memory.get(), 0), "cannot free the workers' shared memory");
    return replay;
  } catch (...) {
    for (auto& [key, worker] : state_->workers) worker.stop();
    throw;
  }
}

std::string Pool::run_job(std::string_view request) {
  return json::to_text(run(json::from_text<ReplayRequest>(request)));
}

Abilities Pool::abilities() {
  Abilities abilities{.levels = state_->levels};
  const auto no_case = std::make_shared<const std::string>(spec::line_of(spec::Order{}));
  for (std::size_t probe = 0; probe < state_->probes.size(); ++probe) {
    if (state_->version_of(probe).empty()) {
      Worker& worker = state_->worker(probe, state_->levels.back());
      worker.send(no_case, {});
      const std::string error = worker.receive().error;
      if (!error.empty())
        throw std::runtime_error(fmt::format("{} does not work: {}", state_->probes[probe].string(), error));
    }
    abilities.onednn_versions.push_back(state_->version_of(probe));
  }
  return abilities;
}

void Pool::cancel() { ::eventfd_write(state_->workplace.cancelled.get(), 1); }

}  // namespace opflake::replay
