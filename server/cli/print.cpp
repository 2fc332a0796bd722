#include "server/cli/print.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "storage/json/records.hpp"

namespace opflake::cli {
namespace {

std::string cell_text(const Cell& cell) {
  std::string text(name_of(cell.status));
  if (cell.status == CellStatus::mixed) text += fmt::format(" {}/{}", cell.failures, cell.trials);
  if (cell.error) text += fmt::format(" {:.3g}", *cell.error);
  if (!cell.kernel.empty()) text += fmt::format(" ({})", cell.kernel);
  return text;
}

// A row per ISA level and a column per backend. Hosts and oneDNN versions are named only where there are several.
void print_matrix(const std::vector<Cell>& cells) {
  std::set<std::string> hosts;
  std::set<std::string> versions;
  for (const Cell& cell : cells) {
    if (!cell.host.empty()) hosts.insert(cell.host);
    if (!cell.onednn_version.empty()) versions.insert(cell.onednn_version);
  }
  std::map<std::pair<Isa, std::string>, std::map<std::string, std::string>> rows;
  std::map<std::string, std::size_t, std::greater<>> widths;
  std::size_t label_width = name_of(Isa::avx512_vnni).size();
  for (const Cell& cell : cells) {
    const std::string label = fmt::format("{} {}", name_of(cell.isa), hosts.size() > 1 ? cell.host : "");
    const bool versioned = cell.backend == Backend::onednn && versions.size() > 1;
    const std::string column = fmt::format("{} {}", name_of(cell.backend), versioned ? cell.onednn_version : "");
    const std::string& text = rows[{cell.isa, label}][column] = cell_text(cell);
    widths[column] = std::max({widths[column], column.size(), text.size()});
    label_width = std::max(label_width, label.size());
  }
  std::string header = fmt::format("    {:{}}", "", label_width);
  for (const auto& [column, width] : widths) header += fmt::format("  {:{}}", column, width);
  print_line(header);
  for (auto& [key, texts] : rows) {
    std::string line = fmt::format("    {:{}}", key.second, label_width);
    for (const auto& [column, width] : widths) line += fmt::format("  {:{}}", texts[column], width);
    print_line(line);
  }
}

std::string tensors_text(const std::vector<TracedTensor>& tensors) {
  std::vector<std::string> texts;
  texts.reserve(tensors.size());
  for (const auto& [shape, dtype, layout] : tensors)
    texts.push_back(fmt::format("{}[{}]{}", dtype, fmt::join(shape, ", "), layout == "contiguous" ? "" : " " + layout));
  return fmt::format("{}", fmt::join(texts, ", "));
}

void print_culprit(const Culprit& culprit) {
  const auto print_row = [](std::string_view label, const std::string& text) {
    if (!text.empty()) print_line(fmt::format("    {:9}{}", label, text));
  };
  print_line(fmt::format("  Culprit: {} at {}:{} ({}{})", culprit.op, culprit.file, culprit.line,
                         name_of(culprit.fault), culprit.confirmed ? ", confirmed" : ""));
  print_row("code", culprit.code);
  print_row("module", culprit.module);
  print_row("forward", culprit.forward);
  print_row("inputs", tensors_text(culprit.inputs));
  print_row("outputs", tensors_text(culprit.outputs));
  print_row("kernel", culprit.kernel);
  if (!culprit.script.empty()) print_line("  This script shows it:");
  std::istringstream script(culprit.script);
  for (std::string line; std::getline(script, line);) print_line("    " + line);
}

}  // namespace

void print_line(std::string line, std::FILE* stream) {
  std::ranges::replace_if(line, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }, ' ');
  line.erase(line.find_last_not_of(' ') + 1);
  fmt::print(stream, "{}\n", line);
}

void print_finding(const Finding& finding) {
  const Verdict& verdict = finding.verdict;
  std::string classes(name_of(verdict.class_));
  for (Class also : verdict.also) classes += fmt::format(", also {}", name_of(also));
  print_line(finding.test);
  print_line(fmt::format("  {} (severity: {}; basis: {})", classes, name_of(verdict.severity), name_of(verdict.basis)));
  print_line("  " + verdict.summary);
  if (const auto& error = finding.error) {
    const std::string bound = error->bound ? fmt::format(" against a bound of {:.6g}", *error->bound) : "";
    print_line(fmt::format("  Error ({}): {:.6g}{}", error->metric, error->value, bound));
  }
  for (const std::string& fact : verdict.evidence) print_line("  - " + fact);
  if (finding.culprit) print_culprit(*finding.culprit);
  if (finding.cells_from == Basis::surrogate)
    print_line("  A surrogate, on made-up inputs with opflake's own kernels:");
  if (!finding.cells.empty()) print_matrix(finding.cells);
  if (finding.advice) print_line("  Safe bound: " + finding.advice->snippet);
  if (!finding.reproducer.empty())
    print_line((finding.shrunk ? "  Reproduce, shrunk: " : "  Reproduce: ") + finding.reproducer);
  if (!verdict.next_step.empty()) print_line("  Next: " + verdict.next_step);
  print_line("");
}

json::object findings_json(const Counts& counts, std::span<const Finding> findings,
                           std::span<const RejectedFile> rejected) {
  return {{"counts", json::encode(counts)}, {"findings", json::encode(findings)}, {"rejected", json::encode(rejected)}};
}

void print_findings(const Counts& counts, std::span<const Finding> findings, bool as_json,
                    std::span<const RejectedFile> rejected) {
  if (as_json) {
    fmt::print("{}\n", json::print(findings_json(counts, findings, rejected)));
    return;
  }
  for (const Finding& finding : findings) print_finding(finding);
  for (const RejectedFile& file : rejected) print_line(fmt::format("Not read: {}: {}", file.file, file.reason));
  print_line(fmt::format("{} total, {} failed, {} skipped", counts.total, counts.failed, counts.skipped));
}

}  // namespace opflake::cli
