#include "probes/ops/onednn.hpp"

#include <fmt/format.h>
#include <omp.h>

#include <cstring>
#include <span>

#include "probes/ops/onednn_passes.hpp"

namespace opflake::ops::onednn {
namespace {

struct OnednnLevel {
  Isa isa;
  dnnl::cpu_isa onednn;
};

// Later versions add other names for these values, and keep these.
constexpr OnednnLevel kOnednnLevels[] = {{Isa::sse41, dnnl::cpu_isa::sse41},
                                         {Isa::avx, dnnl::cpu_isa::avx},
                                         {Isa::avx2, dnnl::cpu_isa::avx2},
                                         {Isa::avx512, dnnl::cpu_isa::avx512_core},
                                         {Isa::avx512_vnni, dnnl::cpu_isa::avx512_core_vnni},
                                         {Isa::avx512_bf16, dnnl::cpu_isa::avx512_core_bf16},
                                         {Isa::amx, dnnl::cpu_isa::avx512_core_amx}};

// A tensor of the case, and its copy in the layout that the primitive wants, where that is another.
struct Binding {
  int argument = 0;
  std::string input;
  dnnl::memory plain;
  dnnl::memory wanted;
  dnnl::reorder reorder;
  std::vector<float> factors;  // that the copy is multiplied by, in turn
};

// What the last pass that uses an argument wants of it; empty where none does.
Desc desc_in(const Passes& passes, int argument) {
  for (auto pass = passes.rbegin(); pass != passes.rend(); ++pass) {
    if (Desc desc = pass->query_md(dnnl::query::exec_arg_md, argument); !desc.is_zero()) return desc;
  }
  return {};
}

std::optional<Passes> try_passes(const PrimitiveCall& call, Arguments& arguments) {
  try {
    return PassBuilder(call, arguments).passes();
  } catch (const dnnl::error& error) {
    if (error.status == dnnl_out_of_memory) throw std::bad_alloc();
    return std::nullopt;
  }
}

void multiply(const dnnl::memory& memory, const std::vector<float>& factors) {
  const std::span values(static_cast<float*>(memory.get_data_handle()), memory.get_desc().get_size() / sizeof(float));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] *= factors[i % factors.size()];
}

bool is_optimised(const std::optional<Passes>& passes) {
  return passes && !std::string_view(passes->back().impl_info_str()).starts_with("ref");
}

}  // namespace

struct Kernel::State {
  int threads = 1;
  std::string name;
  std::string remark;
  std::vector<dnnl::primitive> primitives;
  Arguments arguments;
  std::vector<Binding> inputs;
  Binding output;
  dnnl::stream stream{engine()};

  // A convolution's logged layouts suit the level that it was logged at. At another, a framework would let the
  // library choose, and so does this.
  Passes choose_passes(const PrimitiveCall& call) {
    std::optional<Passes> passes = try_passes(call, arguments);
    if (!is_optimised(passes) &&
        (call.primitive == Primitive::convolution || call.primitive == Primitive::deconvolution)) {
      PrimitiveCall free = call;
      for (auto& [role, operand] : free.operands) operand.layout = "any";
      if (auto other = try_passes(free, arguments); is_optimised(other) || (other && !passes)) {
        passes = std::move(other);
        remark = "in the library's own layouts, since it has no optimised kernel for the case's at this level";
      }
    }
    if (!passes) throw Unsupported("it has no kernel for these types, shapes and layouts at this level");
    return *passes;
  }

  void bind(const PrimitiveCall& call, const Passes& passes, Role role) {
    const int argument = argument_of(role);
    const auto operand = call.operands.find(role);
    const bool known = operand != call.operands.end();
    // Version 2 describes a scale and a shift as one tensor.
    const bool parameter = role == Role::scale || role == Role::shift || role >= Role::diff_scale;
    if (parameter && !known) return;
    const Desc desc = parameter ? wanted_desc(role, operand->second) : desc_in(passes, argument);
    if (desc.is_zero()) return;
    if (!known || (operand->second.input.empty() && role != call.result)) {
      arguments[argument] = dnnl::memory(desc, engine());
      return;
    }
    Binding binding{argument, operand->second.input, dnnl::memory(plain_desc(operand->second), engine(), nullptr)};
    binding.factors = operand->second.factors;
    const bool as_it_lies = desc == binding.plain.get_desc() && binding.factors.empty();
    arguments[argument] = binding.wanted = as_it_lies ? binding.plain : dnnl::memory(desc, engine());
    if (role == call.result) {
      if (!as_it_lies) binding.reorder = dnnl::reorder(binding.wanted, binding.plain);
      output = std::move(binding);
    } else {
      if (!as_it_lies) binding.reorder = dnnl::reorder(binding.plain, binding.wanted);
      inputs.push_back(std::move(binding));
    }
  }

  void bind_post_op(const PrimitiveCall& call, int position) {
    Operand operand = call.post_ops[position].operand;
    if (operand.input.empty()) return;
    // A sum finds its operand's bytes in the output.
    const bool sum = call.post_ops[position].primitive == Primitive::sum;
    if (sum) operand.dtype = call.operands.at(Role::dst).dtype;
    Binding binding{DNNL_ARG_ATTR_MULTIPLE_POST_OP(position) | DNNL_ARG_SRC_1, operand.input,
                    dnnl::memory(plain_desc(operand), engine(), nullptr),
                    sum ? output.wanted : dnnl::memory(wanted_desc(Role::src1, operand), engine())};
    binding.reorder = dnnl::reorder(binding.plain, binding.wanted);
    if (!sum) arguments[binding.argument] = binding.wanted;
    inputs.push_back(std::move(binding));
  }
};

std::string version() {
  const dnnl_version_t* found = dnnl_version();
  return fmt::format("{}.{}.{}", found->major, found->minor, found->patch);
}

std::optional<Isa> cap(Isa level) {
  const auto* wanted = std::ranges::find(kOnednnLevels, level, &OnednnLevel::isa);
  if (wanted == std::end(kOnednnLevels)) throw std::runtime_error("oneDNN has no such level on x86-64");
  dnnl::set_max_cpu_isa(wanted->onednn);
  const auto* effective = std::ranges::find(kOnednnLevels, dnnl::get_effective_cpu_isa(), &OnednnLevel::onednn);
  return effective == std::end(kOnednnLevels) ? std::nullopt : std::optional(effective->isa);
}

Kernel::Kernel(PrimitiveCall call, int threads) : state_(std::make_unique<State>()) {
  omp_set_num_threads(state_->threads = threads);
  if (call.operands.contains(Role::bias)) call.operands[Role::bias].factors = bias_factors(call);
  const Passes passes = state_->choose_passes(call);
  state_->name = passes.back().impl_info_str();
  try {
    for (const auto& pass : passes) state_->primitives.emplace_back(pass.get());
    for (std::size_t role = 0; role < kArguments.size(); ++role) state_->bind(call, passes, static_cast<Role>(role));
    for (int position = 0; position < std::ssize(call.post_ops); ++position) state_->bind_post_op(call, position);
  } catch (const dnnl::error& error) {
    if (error.status == dnnl_out_of_memory) throw std::bad_alloc();
    throw Unsupported(error.what());
  }
}

Kernel::~Kernel() = default;

const std::string& Kernel::name() const { return state_->name; }

const std::string& Kernel::remark() const { return state_->remark; }

void Kernel::run(const Stored& inputs, void* output, int filler) {
  omp_set_num_threads(state_->threads);
  Binding& result = state_->output;
  result.plain.set_data_handle(output);
  dnnl::memory written = result.wanted;
  if (result.reorder) std::memset(written.get_data_handle(), filler, written.get_desc().get_size());
  for (Binding& input : state_->inputs) {
    input.plain.set_data_handle(const_cast<void*>(inputs.at(input.input)));
    if (input.reorder) input.reorder.execute(state_->stream, input.plain, input.wanted);
    if (!input.factors.empty()) multiply(input.wanted, input.factors);
    if (inputs.at(input.input) == output && input.wanted.get_desc() == written.get_desc()) written = input.wanted;
  }
  state_->arguments[result.argument] = written;
  for (const dnnl::primitive& primitive : state_->primitives) primitive.execute(state_->stream, state_->arguments);
  if (result.reorder) result.reorder.execute(state_->stream, written, result.plain);
  state_->stream.wait();
}

}  // namespace opflake::ops::onednn
