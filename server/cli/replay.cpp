#include <fmt/format.h>

#include "probes/spec/case.hpp"
#include "probes/spec/onednn_line.hpp"
#include "server/analysis/replay/judge.hpp"
#include "server/cli/command.hpp"
#include "server/cli/print.hpp"
#include "server/ingest/text/clean.hpp"
#include "server/replay/pool.hpp"
#include "server/system/files.hpp"
#include "storage/model/words.hpp"

namespace opflake::cli {
namespace {

template <Named Enum>
std::vector<Enum> names_in_option(const std::vector<std::string>& words, std::string_view option) {
  std::vector<Enum> values;
  for (const std::string& word : words) {
    if (const std::optional<Enum> value = typed_name<Enum>(option, word)) values.push_back(*value);
  }
  return values;
}

int thread_count(const std::string& word) {
  if (const std::optional<int> count = whole_number<int>(word)) return *count;
  throw InputError(fmt::format("--threads takes whole numbers, not \"{:.60}\"", word));
}

// Every case is checked here, so that a bad one is refused before any is run.
std::vector<std::string> read_cases(const std::string& source, std::vector<RejectedFile>& rejected) {
  std::error_code unreadable;
  const bool is_line = !std::filesystem::exists(source, unreadable) && spec::convert_onednn_line(source);
  std::string text = ingest::without_byte_order_mark(is_line ? source : read_file(source));
  if (text.find("\"opcase\"") != std::string::npos) {
    spec::parse_case(text);
    return {text};
  }
  std::vector<std::string> cases;
  for (spec::ConvertedLine& line : spec::convert_onednn_lines(ingest::clean_text(std::move(text)))) {
    if (line.opcase.empty()) {
      rejected.push_back({source, line.notes.back()});
    } else {
      cases.push_back(std::move(line.opcase));
    }
  }
  if (!cases.empty()) return cases;
  if (!rejected.empty() && rejected.back().file == source) throw InputError(rejected.back().reason);
  throw InputError(source + " holds no op case (\"opcase\": 1), ONEDNN_VERBOSE execution line or benchdnn line");
}

class ReplayCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {
        {"CASE", "Each an op case, a file of ONEDNN_VERBOSE or benchdnn lines, one such line, or - for standard input",
         &sources_, true},
        {"--isa LIST", "ISA levels: " + listed_names<Isa>(), &isas_},
        {"--backend LIST", "Backends: " + listed_names<Backend>(), &backends_},
        {"--trials N", "Run so many trials on new inputs, and no further experiments", &request_.trials},
        {"--threads LIST", "Thread counts; by default the case's", &threads_},
        {"--probe LIST", "Probes to use, one for each oneDNN version; by default opflake-probe", &probes_},
        {"--timeout SECONDS", "Seconds that a worker may take for one step", &timeout_},
        {"--save FILE", "Write the first finding's case to this file; for a wrong result, a small one that still fails",
         &save_},
        {"--json", "Print one JSON object", &as_json_}};
  }

  int run() override {
    request_.isas = names_in_option<Isa>(isas_, "--isa");
    request_.backends = names_in_option<Backend>(backends_, "--backend");
    for (const std::string& count : threads_) request_.threads.push_back(thread_count(count));
    if (timeout_ < 1) throw InputError("--timeout must be at least 1");
    replay::Pool pool({.probes = {probes_.begin(), probes_.end()}, .cell_timeout = std::chrono::seconds(timeout_)});

    std::vector<Finding> findings;
    std::vector<RejectedFile> rejected;
    std::vector<std::string> cases;
    for (const std::string& source : sources_)
      std::ranges::move(read_cases(source, rejected), std::back_inserter(cases));
    Counts counts;
    for (std::string& opcase : cases) {
      request_.opcase = std::move(opcase);
      findings.push_back(analysis::judge_replay(pool.run(request_)));
      ++counts.total;
      counts.failed += findings.back().verdict.class_ != Class::stable;
    }
    if (!save_.empty()) write_file(save_, findings[0].opcase + '\n');
    print_findings(counts, findings, as_json_, rejected);
    return 0;
  }

 private:
  std::vector<std::string> sources_;
  std::vector<std::string> isas_;
  std::vector<std::string> backends_;
  std::vector<std::string> threads_;
  std::vector<std::string> probes_;
  int timeout_ = replay::PoolOptions().cell_timeout.count();
  std::string save_;
  bool as_json_ = false;
  ReplayRequest request_;
};

}  // namespace

std::unique_ptr<Command> replay_command() { return std::make_unique<ReplayCommand>(); }

}  // namespace opflake::cli
