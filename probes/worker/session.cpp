#include "probes/worker/session.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <cstring>

#include "probes/ops/buffer.hpp"
#include "probes/spec/numbers.hpp"
#include "probes/worker/modules.hpp"

namespace opflake::worker {
namespace {

std::shared_ptr<std::byte> map_slots(std::size_t bytes, int protection) {
  void* start = ::mmap(nullptr, bytes, protection, MAP_SHARED | (protection & PROT_WRITE ? MAP_POPULATE : 0),
                       spec::kMemoryDescriptor, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  return {static_cast<std::byte*>(start), [bytes](std::byte* mapped) { ::munmap(mapped, bytes); }};
}

// All ones is a NaN in every floating-point type.
int filler_of(const spec::Variation& variation) { return variation.dirty_output ? 0xff : 0; }

void summarise(const TrialReference& standard, spec::Answer& answer) {
  const std::int64_t count = spec::product(standard.opcase.output.shape);
  double total = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    if (!std::isfinite(standard.reference[i])) continue;
    answer.scale = std::max(answer.scale, std::abs(standard.reference[i]));
    answer.envelope = std::max(answer.envelope, standard.envelope[i]);
    total += std::abs(standard.reference[i]) / count;
  }
  // A power of two, so that hosts agree on it.
  answer.typical = total > 0 ? std::exp2(std::round(std::log2(total))) : 0;
}

void record(const Deviation& deviation, int trial, ReplayCell& cell) {
  cell.trials = 1;
  cell.worst_trial = trial;
  cell.error = deviation.error;
  cell.bound = deviation.bound;
  cell.over_bound = deviation.over_bound;
  cell.over_envelope = deviation.over_envelope;
  cell.failures = deviation.over_bound > 1;
  cell.status = cell.failures ? CellStatus::fail : CellStatus::pass;
}

}  // namespace

Session::Session(const spec::Order& load, Cap cap)
    : opcase_(spec::parse_case(load.opcase)),
      cap_(cap),
      slot_(spec::slot_of(opcase_)),
      shared_bytes_(slot_.bytes * load.slots),
      readable_(map_slots(shared_bytes_, PROT_READ)),
      output_bytes_(spec::product(opcase_.output.shape) * spec::size_of(opcase_.output.dtype)),
      output_(ops::allocate(output_bytes_)) {
  opcase_.narrow_steps = load.narrow_steps;
}

ops::Stored Session::inputs_in(int slot) const {
  ops::Stored inputs;
  for (const auto& [name, offset] : slot_.inputs) inputs[name] = readable_.get() + slot * slot_.bytes + offset;
  return inputs;
}

TrialReference Session::standard_for(int slot, int trial) const {
  const std::byte* start = readable_.get() + slot * slot_.bytes;
  const auto* reference = reinterpret_cast<const double*>(start + slot_.reference);
  const bool golden = opcase_.expected && spec::owns_results(opcase_) && (trial == 0 || !opcase_.random());
  return {opcase_, reference, reinterpret_cast<const double*>(start + slot_.envelope),
          golden ? opcase_.expected->numbers.data() : reference};
}

spec::Answer Session::prepare(const spec::Order& order) {
  if (!writable_) writable_ = map_slots(shared_bytes_, PROT_READ | PROT_WRITE);
  for (int slot = 0; slot < order.trials; ++slot) {
    std::byte* start = writable_.get() + slot * slot_.bytes;
    const std::uint64_t seed = spec::seed_of(opcase_, order.first_trial + slot);
    for (const auto& [name, offset] : slot_.inputs)
      ops::fill_input(opcase_.input(name), name, best_module(), seed, start + offset);
    ops::compute_reference(opcase_, best_module(), inputs_in(slot), reinterpret_cast<double*>(start + slot_.reference),
                           reinterpret_cast<double*>(start + slot_.envelope));
  }
  return {};
}

spec::Answer Session::judge() const {
  spec::Answer answer;
  TrialReference standard = standard_for(0, 0);
  summarise(standard, answer);
  if (!spec::owns_results(opcase_)) return answer;
  if (opcase_.actual) {
    const std::vector<double>& values = opcase_.actual->numbers;
    answer.output = inspect(standard, Dtype::f64, values.data());
    best_module().f64.store(opcase_.output.dtype, values.data(), output_.get(), std::ssize(values));
    answer.output->bits = bits_of(opcase_, output_.get());
    answer.cell.spreads = empty_spreads(answer.typical);
    measure(standard, Dtype::f64, values.data(), answer.cell.spreads);
  }
  standard.expected = standard.reference;
  if (opcase_.expected) answer.expected = inspect(standard, Dtype::f64, opcase_.expected->numbers.data());
  return answer;
}

Session::KernelRun Session::runner_for(const spec::Order& order, ReplayCell& cell) {
  const spec::Variation& variation = order.variation;
  if (order.backend == Backend::native) {
    const ops::Level& level = level_module(cap_.level);
    cell.kernel = fmt::format("eigen:{}", level.name);
    cell.effective_isa = parse_name<Isa>(level.name);
    cell.method = "a module built for the level";
    cell.detail = fmt::format("Eigen uses {}", level.instructions);
    return
        [&](const ops::Stored& inputs) { ops::run_native(opcase_, level, inputs, variation.threads, output_.get()); };
  }
  if (!kernels_.contains(variation.threads))
    kernels_.try_emplace(variation.threads, ops::onednn_call(opcase_), variation.threads);
  ops::onednn::Kernel& kernel = kernels_.at(variation.threads);
  cell.kernel = kernel.name();
  cell.detail = kernel.remark();
  return [&](const ops::Stored& inputs) { kernel.run(inputs, output_.get(), filler_of(variation)); };
}

void Session::run_once(const KernelRun& runner, int slot, const spec::Variation& variation) {
  ops::Stored inputs = inputs_in(slot);
  if (variation.in_place) {
    const void*& overwritten = inputs.at(opcase_.overwritten());
    overwritten = std::memcpy(output_.get(), overwritten, output_bytes_);
  } else {
    std::memset(output_.get(), filler_of(variation), output_bytes_);
  }
  runner(inputs);
}

spec::Answer Session::run(const spec::Order& order) {
  spec::Answer answer;
  ReplayCell& cell = answer.cell;
  if (order.backend == Backend::onednn) {
    cell.method = "set_max_cpu_isa";
    cell.effective_isa = cap_.effective;
    if (cap_.effective != cap_.level) {
      cell.detail = fmt::format("asked for {}, oneDNN runs at {}", name_of(cap_.level),
                                cap_.effective ? name_of(*cap_.effective) : "another level");
      return answer;
    }
  }
  KernelRun runner;
  try {
    runner = runner_for(order, cell);
  } catch (const ops::Unsupported& lack) {
    cell.status = CellStatus::unsupported;
    cell.detail = fmt::format("oneDNN {}: {}", ops::onednn::version(), lack.what());
    return answer;
  }

  const spec::Variation& variation = order.variation;
  ReplayCell one = cell;
  for (int slot = 0; slot < order.trials; ++slot) {
    const int trial = order.first_trial + slot;
    const TrialReference standard = standard_for(slot, trial);
    for (int repeat = 0; repeat < variation.repeats; ++repeat) {
      run_once(runner, slot, variation);
      if (variation.spreads) one.spreads = empty_spreads(order.typical);
      record(measure(standard, opcase_.output.dtype, output_.get(), one.spreads), trial, one);
      if (trial == order.hashed_trial) one.bits = bits_of(opcase_, output_.get());
      one.bits_vary = trial == order.hashed_trial && repeat > 0 && one.bits != cell.bits;
      spec::accumulate(cell, one);
    }
    if (variation.inspect) answer.output = inspect(standard, opcase_.output.dtype, output_.get());
  }
  return answer;
}

}  // namespace opflake::worker
