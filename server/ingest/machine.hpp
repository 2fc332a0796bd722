#pragma once

#include <map>
#include <string>
#include <string_view>

#include "probes/cpu/lscpu.hpp"
#include "server/ingest/report_builder.hpp"
#include "server/ingest/text/literals.hpp"

namespace opflake::ingest {

/// A line that changes a setting has one of these.
LiteralSet::Group setting_cues();

/// Follows, line by line, what a log says of the machine and of the settings in effect.
class MachineReader {
 public:
  void read(std::string_view line);
  /// For a caller that has looked for setting_cues() itself.
  void read(std::string_view line, bool may_name_setting);

  /// A command was echoed. Settings that were not exported have served their own command by now, and end.
  void start_command();

  /// Null while nothing is known.
  const MachineRef& current();

  /// The same without any setting: what holds for the whole log.
  const Machine& hardware() const { return hardware_; }

 private:
  struct SwitchSetting {
    std::string value;
    bool lasting = false;
  };

  void read_lscpu(const cpu::LscpuField& field);
  void read_banner(std::string_view line);
  void read_model(const std::string& model);
  void read_flags(std::string_view list);
  void read_settings(std::string_view line);
  void read_onednn_header(std::string_view line);
  void set(std::string_view name, std::string_view value, bool lasting);

  Machine hardware_;
  std::map<std::string, SwitchSetting, std::less<>> settings_;
  cpu::LscpuReader lscpu_;
  std::string implementer_;  // of the Arm core that /proc/cpuinfo is describing
  bool settings_used_ = false;
  bool changed_ = false;
  MachineRef current_;
};

/// The machine that a text describes: lscpu, /proc/cpuinfo, a library's banner, a cap in a command.
Machine read_machine(std::string_view text);

/// Fills in what is unknown from what `known` says.
void fill_in(Machine& machine, const Machine& known);
void fill_in(Report& report, const Machine& known);

}  // namespace opflake::ingest
