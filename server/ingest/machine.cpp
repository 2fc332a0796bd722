#include "server/ingest/machine.hpp"

#include <boost/algorithm/string/case_conv.hpp>

#include <algorithm>
#include <utility>

#include "server/ingest/text/clean.hpp"
#include "server/ingest/text/scan.hpp"
#include "server/ingest/upload.hpp"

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

struct LevelWord {
  std::string_view word;
  Isa level;
};

// Highest first, because the first that is present decides.
constexpr LevelWord kFlagLevels[] = {{"amx_tile", Isa::amx},
                                     {"avx512_bf16", Isa::avx512_bf16},
                                     {"avx512_spr", Isa::avx512_bf16},
                                     {"avx512_vnni", Isa::avx512_vnni},
                                     {"avx512_clx", Isa::avx512_vnni},
                                     {"avx512_icl", Isa::avx512_vnni},
                                     {"avx512bw", Isa::avx512},
                                     {"avx512_skx", Isa::avx512},
                                     {"x86_v4", Isa::avx512},
                                     {"avx2", Isa::avx2},
                                     {"x86_v3", Isa::avx2},
                                     {"avx", Isa::avx},
                                     {"sse4_1", Isa::sse41},
                                     {"sse41", Isa::sse41}};
constexpr LevelWord kProseLevels[] = {{"AMX", Isa::amx},
                                      {"AVX10", Isa::avx512_bf16},
                                      {"AVX 10", Isa::avx512_bf16},
                                      {"AVX2", Isa::avx2},
                                      {"bfloat16", Isa::avx512_bf16},
                                      {"Boost", Isa::avx512_vnni},
                                      {"AVX-512", Isa::avx512},
                                      {"AVX", Isa::avx},
                                      {"SSE4", Isa::sse41}};
constexpr LevelWord kCapLevels[] = {{"amx", Isa::amx},           {"bf16", Isa::avx512_bf16}, {"fp16", Isa::avx512_bf16},
                                    {"avx10", Isa::avx512_bf16}, {"avx2", Isa::avx2},        {"haswell", Isa::avx2},
                                    {"vnni", Isa::avx512_vnni},  {"avx512", Isa::avx512},    {"skylakex", Isa::avx512},
                                    {"avx", Isa::avx},           {"sandybridge", Isa::avx},  {"sse4", Isa::sse41}};

std::optional<Isa> first_level(std::span<const LevelWord> levels, auto present) {
  const auto found = std::ranges::find_if(levels, present, &LevelWord::word);
  return found == levels.end() ? std::nullopt : std::optional(found->level);
}

std::string printable(std::string_view text) { return valid_utf8(std::string(text.substr(0, 120))); }

std::string lower_case(std::string_view text) {
  return boost::to_lower_copy(std::string(text), std::locale::classic());
}

// The level that a value of an ISA switch caps to, such as AVX512_CORE_VNNI.
std::optional<Isa> level_of_cap(std::string_view value) {
  const std::string lower = lower_case(value);
  return first_level(kCapLevels, [&](std::string_view word) { return has(lower, word); });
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
  if (!flags_.empty()) {
    if (line.starts_with("    ") && !has(line, ":") && flags_.size() < kLongestDescription) {
      flags_.append(trim(line)).append(line.ends_with(' ') ? " " : "");
      return read_flags(flags_);
    }
    flags_.clear();
  }
  line = trim(line);
  if (line.size() < 8) return;
  if (starts_with_any(line, {"onednn_verbose,", "dnnl_verbose,", "mkldnn_verbose,"})) return read_onednn_header(line);
  if (starts_with_any(line, {"Model ", "model ", "Vendor ", "vendor_", "Flags", "flags", "NumPy ", "CPU "}))
    read_hardware(line);
  if (!may_name_setting) return;
  if (has_any(line, {"=", ":", "unset ", "-u "})) read_settings(line);
  if (has(line, kTensorflowBanner) && !settings_.contains(kOnednnSwitches[0])) {
    set(kOnednnSwitches[0], "1", false);
  }
}

void MachineReader::read_hardware(std::string_view line) {
  std::string_view value;
  if (scan(line, "^Model name : {}", &value) || scan(line, "^model name : {}", &value)) {
    const std::string model = printable(value);
    if (model == hardware_.cpu) return;
    const std::string vendor = hardware_.vendor;
    hardware_ = machine_from_model(model);
    if (hardware_.vendor.empty()) hardware_.vendor = vendor;
  } else if (scan(line, "^Vendor ID : {}", &value) || scan(line, "^vendor_id : {}", &value)) {
    hardware_.vendor = vendor_name(printable(value));
  } else if (scan(line, "^Flags : {}", &value) || scan(line, "^flags : {}", &value)) {
    flags_ = value;
    read_flags(flags_);
  } else if (scan(line, "^NumPy CPU features: {}", &value) || scan(line, "^CPU features: {}", &value)) {
    read_flags(value);
  } else if (scan(line, "^CPU capability usage: {}", &value) && !hardware_.isa) {
    hardware_.isa = level_of_cap(value.starts_with("NO") ? "" : value);
  } else {
    return;
  }
  changed_ = true;
}

// NumPy and OpenCV mark a feature that is dispatched to with "*", and one that the CPU lacks with "?".
void MachineReader::read_flags(std::string_view flags) {
  std::string words = " " + lower_case(flags) + " ";
  std::ranges::replace(words, '*', ' ');
  std::ranges::replace(words, '-', '_');
  const auto listed = [&](std::string_view flag) { return has(words, " " + std::string(flag) + " "); };
  if (const auto level = first_level(kFlagLevels, listed); level || listed("sse2")) hardware_.isa = level;
  changed_ = true;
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
    const auto level = first_level(kProseLevels, [&](std::string_view word) { return has(value, word); });
    if (level) set(kReportedLevel, name_of(*level), true);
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
    if (const auto cap = level_of_cap(value)) machine.isa = std::min(*cap, machine.isa.value_or(*cap));
  }
  const auto reported = settings_.find(kReportedLevel);
  if (reported != settings_.end()) machine.isa = parse_name<Isa>(reported->second.value);
  current_ = std::make_shared<Machine>(std::move(machine));
  return current_;
}

void fill_in(Machine& machine, const Machine& known) {
  if (!machine.cpu.empty() && !known.cpu.empty() && machine.cpu != known.cpu && machine.isa) return;
  // A cap above the CPU's own level changes nothing.
  if (!machine.isa || (known.isa && known.cap.empty() && machine.cpu.empty() && !machine.cap.empty())) {
    machine.isa = machine.isa ? std::min(machine.isa, known.isa) : known.isa;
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
