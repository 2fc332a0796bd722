#include "server/ingest/machine.hpp"

#include <boost/algorithm/string/case_conv.hpp>

#include <algorithm>
#include <utility>

#include "server/ingest/cpu_models.hpp"
#include "server/ingest/level_spellings.hpp"
#include "server/ingest/text/clean.hpp"
#include "server/ingest/text/scan.hpp"
#include "storage/model/levels.hpp"

namespace opflake::ingest {
namespace {

constexpr std::string_view kCapSwitches[] = {
    "ONEDNN_MAX_CPU_ISA",      "DNNL_MAX_CPU_ISA",           "ATEN_CPU_CAPABILITY",
    "MKL_ENABLE_INSTRUCTIONS", "FBGEMM_ENABLE_INSTRUCTIONS", "NPY_DISABLE_CPU_FEATURES",
    "OPENBLAS_CORETYPE",       "OPENCV_CPU_DISABLE",         "xla_cpu_max_isa"};
constexpr std::string_view kOnednnSwitches[] = {
    "TF_ENABLE_ONEDNN_OPTS", "FLAGS_use_mkldnn", "FLAGS_use_onednn", "MXNET_MKLDNN_ENABLED",
    "MXNET_ONEDNN_ENABLED",  "mkldnn.enabled",   "USE_MKLDNN"};
constexpr std::string_view kTensorflowBanner = "DNN custom operations are on";
// What a library says of itself is kept with the settings, because it follows them from run to run.
constexpr std::string_view kReportedLevel = "reported level";

std::string printable(std::string_view text) { return valid_utf8(std::string(text.substr(0, 120))); }

std::string lower_case(std::string_view text) {
  return boost::to_lower_copy(std::string(text), std::locale::classic());
}

// Tests of neural networks print a "Model name" too, and lscpu has a dash for a model that it does not know.
bool names_a_cpu(std::string_view model, const Machine& so_far) {
  if (model == "-") return false;
  const bool follows_vendor = !so_far.vendor.empty() && so_far.cpu.empty();
  if (follows_vendor || has_any(model, {"CPU", "Processor", "processor", "POWER"})) return true;
  const Machine implied = machine_from_model(model);
  return implied.isa || !implied.vendor.empty();
}

// oneDNN has no word for SVE2, and says SVE there.
std::optional<Isa> reported_level(std::optional<Isa> reported, std::optional<Isa> expected) {
  return reported == Isa::sve && expected == Isa::sve2 ? expected : reported;
}

}  // namespace

LiteralSet::Group setting_cues() {
  LiteralSet::Group cues{kTensorflowBanner};
  std::ranges::copy(kCapSwitches, std::back_inserter(cues));
  std::ranges::copy(kOnednnSwitches, std::back_inserter(cues));
  return cues;
}

void MachineReader::read(std::string_view line) {
  thread_local LiteralSet cues({setting_cues()});
  read(line, cues.find(line) != 0);
}

void MachineReader::read(std::string_view line, bool may_name_setting) {
  constexpr std::size_t kLongestDescription = 8192;
  if (line.size() > kLongestDescription) return;
  if (const auto field = lscpu_.read(line)) return read_lscpu(*field);
  line = trim(line);
  if (line.size() < 8) return;
  if (starts_with_any(line, {"onednn_verbose,", "dnnl_verbose,", "mkldnn_verbose,"})) return read_onednn_header(line);
  if (starts_with_any(line, {"NumPy ", "CPU ", "Apple M"})) read_banner(line);
  if (!may_name_setting) return;
  if (has_any(line, {"=", ":", "unset ", "-u "})) read_settings(line);
  if (has(line, kTensorflowBanner) && !settings_.contains(kOnednnSwitches[0])) {
    set(kOnednnSwitches[0], "1", false);
  }
}

void MachineReader::read_lscpu(const cpu::LscpuField& field) {
  const std::string value = printable(field.value);
  if (field.key == cpu::LscpuKey::flags) read_flags(field.value);
  if (field.key == cpu::LscpuKey::model_name && names_a_cpu(value, hardware_)) read_model(value);
  if (field.key == cpu::LscpuKey::vendor) hardware_.vendor = vendor_name(value);
  if (field.key == cpu::LscpuKey::implementer) implementer_ = value;
  if (field.key == cpu::LscpuKey::part) {
    // It follows the flags, which say more of the level than a model does.
    const Machine core = machine_from_arm_part(implementer_, value);
    hardware_.cpu = core.cpu;
    hardware_.vendor = core.vendor;
    if (!hardware_.isa) hardware_.isa = core.isa;
  }
  changed_ = changed_ || current_ || hardware_ != Machine();
}

// What NumPy, OpenCV and PyTorch print of the machine.
void MachineReader::read_banner(std::string_view line) {
  std::string_view value;
  if (scan(line, "^NumPy CPU features: {}", &value) || scan(line, "^CPU features: {}", &value)) {
    read_flags(value);
  } else if (scan(line, "^CPU capability usage: {}", &value) && !hardware_.isa) {
    hardware_.isa = level_of_cap(value.starts_with("NO") ? "" : value);
  } else if (line.size() < 24 && machine_from_model(line).vendor == "apple") {
    read_model(std::string(line));
  } else {
    return;
  }
  changed_ = true;
}

void MachineReader::read_model(const std::string& model) {
  if (model == hardware_.cpu) return;
  const std::string vendor = hardware_.vendor;
  hardware_ = machine_from_model(model);
  if (hardware_.vendor.empty()) hardware_.vendor = vendor;
}

void MachineReader::read_flags(std::string_view list) {
  const auto flags = cpu::flags_in(list);
  const auto level = level_of_flags([&](std::string_view flag) { return flags.contains(flag); });
  if (level || flags.contains("sse2")) hardware_.isa = level;
}

void MachineReader::read_settings(std::string_view line) {
  const auto read_switch = [&](std::string_view name) {
    const std::size_t at = line.find(name);
    if (at == std::string_view::npos) return;
    const std::string_view lead = line.substr(0, at);
    if (has(lead, "unset ") || lead.ends_with("-u ")) return set(name, "", true);
    // Advice and source code name these switches too.
    if (has_any(lead, {"`", "variable", "environ", "Try", "try ", "Next:"})) return;
    std::string_view rest = trim_front(line.substr(at + name.size()));
    const bool listed = lead.empty() && skip(rest, ":");  // in a CI step's list of variables
    if (!listed && !skip(rest, "=")) return;
    rest = trim_front(rest);
    const bool quoted = skip(rest, "\"") || skip(rest, "'");
    const std::string_view value = rest.substr(0, rest.find_first_of(quoted ? "\"'" : " ;)]\"'"));
    if (!value.starts_with('$')) set(name, value, has(lead, "export "));
  };
  std::ranges::for_each(kCapSwitches, read_switch);
  std::ranges::for_each(kOnednnSwitches, read_switch);
}

void MachineReader::read_onednn_header(std::string_view line) {
  std::string_view value;
  if (!has(line.substr(0, 48), "info,")) return;
  if (scan(line, "DNN v{} (", &value) || scan(line, "DNNL v{} (", &value)) {
    hardware_.onednn_version = printable(value);
    changed_ = true;
  } else if (scan(line, "isa:{}", &value) || scan(line, "ISA is {}", &value)) {
    if (const auto level = level_of_onednn_header(value)) set(kReportedLevel, name_of(*level), true);
  }
}

void MachineReader::set(std::string_view name, std::string_view value, bool lasting) {
  if (name != kReportedLevel) settings_.erase(std::string(kReportedLevel));
  settings_[std::string(name)] = {printable(value), lasting};
  settings_used_ = false;
  changed_ = true;
}

void MachineReader::start_command() {
  if (settings_used_ && std::erase_if(settings_, [](const auto& setting) { return !setting.second.lasting; }) > 0) {
    settings_.erase(std::string(kReportedLevel));
    changed_ = true;
  }
}

const MachineRef& MachineReader::current() {
  settings_used_ = true;
  if (!std::exchange(changed_, false)) return current_;
  Machine machine = hardware_;
  for (const auto& [name, setting] : settings_) {
    const std::string value = lower_case(setting.value);
    if (value.empty() || name == kReportedLevel) continue;
    if (std::ranges::count(kOnednnSwitches, name) > 0) {
      machine.onednn = value != "0" && value != "false" && value != "off";
      continue;
    }
    machine.cap.append(machine.cap.empty() ? "" : " ").append(name + "=" + setting.value);
    // A list of disabled features names no level, and oneDNN ignores a bare AVX512.
    if (has(name, "DISABLE") || (has(name, "DNN") && value == "avx512")) continue;
    if (const auto cap = level_of_cap(value)) machine.isa = capped(machine.isa.value_or(*cap), *cap);
  }
  const auto reported = settings_.find(kReportedLevel);
  if (reported != settings_.end()) machine.isa = reported_level(parse_name<Isa>(reported->second.value), machine.isa);
  current_ = std::make_shared<Machine>(std::move(machine));
  return current_;
}

void fill_in(Machine& machine, const Machine& known) {
  if (!machine.cpu.empty() && !known.cpu.empty() && machine.cpu != known.cpu && machine.isa) return;
  if (!machine.isa) {
    machine.isa = known.isa;
  } else if (known.isa && machine.cpu.empty() && known.cap.empty()) {
    // With no CPU named, the text's level came from a cap or from a library's own report.
    machine.isa = machine.cap.empty() ? reported_level(machine.isa, known.isa) : capped(*known.isa, *machine.isa);
  }
  if (!machine.onednn) machine.onednn = known.onednn;
  for (const auto member : {&Machine::cpu, &Machine::vendor, &Machine::cap, &Machine::onednn_version}) {
    if ((machine.*member).empty()) machine.*member = known.*member;
  }
}

void fill_in(Report& report, const Machine& known) {
  fill_in(report.machine, known);
  for (Failure& failure : report.failures) {
    for (Attempt& attempt : failure.attempts) fill_in(attempt.machine, known);
  }
}

Machine read_machine(std::string_view text) {
  MachineReader reader;
  std::string copy(text);
  for (CleanLines lines(copy); lines.next();) reader.read(lines.line());
  return reader.current() ? *reader.current() : Machine();
}

}  // namespace opflake::ingest
