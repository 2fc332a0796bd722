#include "server/replay/pool.hpp"

#include <fmt/format.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include <algorithm>
#include <deque>
#include <ranges>
#include <set>

#include "probes/cpu/levels.hpp"
#include "server/replay/experiments.hpp"
#include "server/replay/explain.hpp"
#include "server/system/files.hpp"
#include "storage/json/replay.hpp"
#include "storage/model/levels.hpp"

namespace opflake::replay {
namespace {

// Such a case holds about a megabyte, which the next one reuses. To free it would cost a tenth of its time.
constexpr double kSmallWork = 1e6;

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
                .assertion = opcase.assertion,
                .notes = opcase.notes,
                .tolerance = opcase.tolerance,
                .threads = request.threads.empty() ? opcase.threads : request.threads[0],
                .generated_inputs = opcase.random(),
                .inputs_vary = opcase.random() && (request.trials ? *request.trials > 1 : !opcase.seed),
                .reported_failing = opcase.actual.has_value()};
  if (!spec::owns_results(opcase) && (opcase.actual || opcase.expected)) {
    replay.notes.emplace_back(
        "The case's `actual` and `expected` were not judged: it has no seed, so their inputs are unknown.");
  }
  return replay;
}

std::optional<Inspection> inspect_worst(Bench& bench, const CellMatrix& matrix) {
  const auto concern = [](const ReplayCell& cell) {
    return has_run(cell) && (cell.failures || shows_wrong_result(cell)) ? *cell.over_envelope : -1;
  };
  const auto worst = std::ranges::max_element(matrix.cells, {}, concern);
  if (concern(*worst) < 0) return std::nullopt;
  return bench.inspect(matrix.places[worst - matrix.cells.begin()], matrix.variation, worst->worst_trial);
}

// Fills in the replay, but for its cells.
CellMatrix study(Bench& bench, const std::vector<Place>& places, const ReplayRequest& request, Replay& replay) {
  spec::Answer judged = bench.judge();
  if (!judged.error.empty()) return {places, std::vector(places.size(), judged.cell)};
  replay.scale = judged.scale;
  replay.envelope = judged.envelope;
  replay.actual = std::move(judged.output);
  replay.expected = std::move(judged.expected);
  replay.actual_spreads = judged.cell.spreads;

  CellMatrix matrix = run_matrix(bench, places, replay, request.trials);
  for (int threads : request.threads | std::views::drop(1)) run_other_threads(bench, threads, matrix, replay);
  if (!request.trials) run_experiments(bench, matrix, replay);
  replay.worst = inspect_worst(bench, matrix);
  find_variants(bench, replay);
  if (!request.trials) explain_wrong_result(bench, matrix, replay);
  return matrix;
}

}  // namespace

struct Pool::State {
  std::vector<Isa> levels = cpu::host_levels();
  Workplace workplace;
  std::deque<Probe> probes;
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

  // The cells that the request asks for, whether or not this host can run them.
  std::vector<Place> places_for(const ReplayRequest& request) {
    std::set<Isa> isas(request.isas.begin(), request.isas.end());
    if (isas.empty()) {
      isas = {Isa::avx, Isa::avx2, Isa::avx512};
      isas.insert(levels.begin(), levels.end());
    }
    std::vector<Place> places;
    for (Isa isa : isas) {
      for (Backend backend : all_of<Backend>()) {
        if (!request.backends.empty() && std::ranges::count(request.backends, backend) == 0) continue;
        for (std::size_t probe = 0; probe < (backend == Backend::onednn ? probes.size() : 1); ++probe)
          places.push_back({isa, backend, probe, std::ranges::count(levels, isa) ? &worker(probe, isa) : nullptr});
      }
    }
    return places;
  }

  ReplayCell labelled(const ReplayCell& measured, const Place& place) const {
    ReplayCell cell = place.worker ? measured : ReplayCell();
    if (!place.worker) cell.detail = why_unavailable(place.isa);
    cell.isa = place.isa;
    cell.backend = place.backend;
    cell.host = host_name();
    if (place.backend == Backend::onednn) cell.onednn_version = version_of(place.probe);
    return cell;
  }

  // Any worker can prepare the trials, so one that runs a cell too spares starting another.
  Worker& preparer_among(const std::vector<Place>& places) {
    for (const Place& place : places | std::views::reverse) {
      if (place.worker && place.probe == 0) return *place.worker;
    }
    return worker(0, levels.back());
  }

  Replay run(const ReplayRequest& request, const spec::OpCase& opcase) {
    const std::vector<Place> places = places_for(request);
    Bench bench(opcase, request.opcase, preparer_among(places), workplace);
    bench.warm_up(places);
    Replay replay = describe_case(opcase, request);
    const CellMatrix matrix = study(bench, places, request, replay);
    for (std::size_t i = 0; i < places.size(); ++i) replay.cells.push_back(labelled(matrix.cells[i], places[i]));
    return replay;
  }

  Replay run_and_release(const ReplayRequest& request, const spec::OpCase& opcase) {
    try {
      Replay replay = run(request, opcase);
      if (opcase.work < kSmallWork) return replay;
      for (auto& [key, started] : workers) started.release();
      checked(::ftruncate(workplace.memory.get(), 0), "cannot free the workers' shared memory");
      return replay;
    } catch (...) {
      for (auto& [key, started] : workers) started.stop();
      throw;
    }
  }
};

Pool::Pool(PoolOptions options) : state_(std::make_unique<State>()) {
  state_->workplace = {Descriptor(checked(::memfd_create("opflake-trials", MFD_CLOEXEC), "memfd_create")),
                       Descriptor(checked(::eventfd(0, EFD_CLOEXEC), "eventfd")), options.cell_timeout,
                       options.memory_mib};
  if (options.probes.empty()) options.probes = {install_root() / "bin/opflake-probe"};
  for (std::filesystem::path& program : options.probes)
    state_->probes.emplace_back(std::move(program), state_->workplace);
}

Pool::~Pool() = default;

Replay Pool::run(const ReplayRequest& request) {
  if (wait_readable(state_->workplace.cancelled.get(), {})) throw Unavailable("the replay was cancelled");
  check_request(request);
  std::vector<Replay> replays;
  ReplayRequest one = request;
  for (std::string& text : spec::listed_cases(request.opcase)) {
    one.opcase = std::move(text);
    replays.push_back(state_->run_and_release(one, spec::parse_case(one.opcase)));
  }
  replays[0].further.assign(std::make_move_iterator(replays.begin() + 1), std::make_move_iterator(replays.end()));
  return std::move(replays[0]);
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
        throw std::runtime_error(fmt::format("{} does not work: {}", state_->probes[probe].program().string(), error));
    }
    abilities.onednn_versions.push_back(state_->version_of(probe));
  }
  return abilities;
}

void Pool::cancel() { ::eventfd_write(state_->workplace.cancelled.get(), 1); }

}  // namespace opflake::replay
