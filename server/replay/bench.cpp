#include "server/replay/bench.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace opflake::replay {
namespace {

constexpr double kBatchBytes = 1 << 20;  // a batch stays in the caches from one worker to the next
constexpr double kBatchWork = 1e9;       // and far inside the time limit
constexpr int kMostSlots = 256;
constexpr std::size_t kParallelBytes = 64 << 20;  // larger trials run in one worker at a time, to bound memory

}  // namespace

Bench::Bench(const spec::OpCase& opcase, std::string text, Worker& preparer, const Workplace& workplace)
    : opcase_(opcase),
      preparer_(preparer),
      workplace_(workplace),
      slot_(spec::slot_of(opcase)),
      slots_(std::clamp<double>(std::min(kBatchBytes / slot_.bytes, kBatchWork / opcase.work), 1, kMostSlots)),
      load_(std::make_shared<std::string>(spec::line_of(
          spec::Order{.opcase = std::move(text), .narrow_steps = opcase.narrow_steps, .slots = slots_}))) {
  checked(::ftruncate(workplace.memory.get(), slots_ * slot_.bytes), "cannot size the workers' shared memory");
}

Bench Bench::other(const spec::OpCase& opcase) const {
  return {opcase, spec::case_text(opcase), preparer_, workplace_};
}

void Bench::warm_up(std::span<const Place> places) {
  preparer_.warm_up(load_);
  for (const Place& place : places) {
    if (place.worker) place.worker->warm_up(load_);
  }
}

// No cell's kernel runs in these steps, so a lost worker gets a second try.
spec::Answer Bench::ask_preparer(const spec::Order& order) {
  const auto ask = [&] {
    preparer_.send(load_, order);
    return preparer_.receive();
  };
  spec::Answer answer = ask();
  if (!answer.error.empty()) answer = ask();
  answer.cell.kernel_died = false;
  if (!answer.error.empty()) answer.cell.detail = "there is no reference, since " + answer.error;
  return answer;
}

std::optional<spec::Answer> Bench::prepare(int first, int trials) {
  if (prepared_.first == first && prepared_.second >= trials) return std::nullopt;
  prepared_ = {};
  spec::Answer answer = ask_preparer({.step = spec::Step::prepare, .first_trial = first, .trials = trials});
  if (!answer.error.empty()) return answer;
  prepared_ = {first, trials};
  return std::nullopt;
}

spec::Answer Bench::judge() {
  if (std::optional<spec::Answer> failed = prepare(0, 1)) return *failed;
  spec::Answer answer = ask_preparer({.step = spec::Step::judge});
  typical_ = answer.typical;
  return answer;
}

std::vector<double> Bench::reference() {
  if (prepare(0, 1)) return {};
  std::vector<double> values(spec::product(opcase_.output.shape));
  checked(::pread(workplace_.memory.get(), values.data(), values.size() * sizeof(double), slot_.reference),
          "cannot read the reference");
  return values;
}

void Bench::run_batch(std::span<const Place> places, spec::Order order, std::vector<ReplayCell>& cells) {
  std::vector<std::size_t> running;
  const auto collect = [&] {
    for (std::size_t i : std::exchange(running, {})) spec::accumulate(cells[i], places[i].worker->receive().cell);
  };
  // A worker runs both backends of its level, one after the other.
  for (Backend backend : all_of<Backend>()) {
    order.backend = backend;
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (places[i].backend != backend || !has_run(cells[i])) continue;
      places[i].worker->send(load_, order);
      running.push_back(i);
      if (slot_.bytes <= kParallelBytes) continue;
      collect();
      places[i].worker->release();
    }
    collect();
  }
}

std::vector<ReplayCell> Bench::sweep(std::span<const Place> places, const spec::Variation& variation, int first,
                                     int trials) {
  std::vector<ReplayCell> cells(places.size());
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (places[i].worker) cells[i].status = CellStatus::pass;
  }
  for (int done = 0; done < trials && std::ranges::any_of(cells, has_run); done += slots_) {
    const int batch = std::min(slots_, trials - done);
    if (const std::optional<spec::Answer> failed = prepare(first + done, batch)) {
      for (ReplayCell& cell : cells | std::views::filter(has_run)) spec::accumulate(cell, failed->cell);
      break;
    }
    run_batch(places,
              {.step = spec::Step::run,
               .first_trial = first + done,
               .trials = batch,
               .hashed_trial = first,
               .variation = variation,
               .typical = typical_},
              cells);
  }
  return cells;
}

std::optional<Inspection> Bench::inspect(const Place& place, spec::Variation variation, int trial) {
  if (prepare(trial, 1)) return std::nullopt;
  variation.inspect = true;
  place.worker->send(
      load_,
      {.step = spec::Step::run, .first_trial = trial, .trials = 1, .backend = place.backend, .variation = variation});
  return place.worker->receive().output;
}

}  // namespace opflake::replay
