#include "server/cli/sweep_upload.hpp"

#include "server/ci/client/bundle.hpp"
#include "server/rerun/sweep_report.hpp"
#include "storage/json/time.hpp"
#include "storage/model/errors.hpp"

namespace opflake::cli {

std::vector<Option> SweepUpload::options() {
  std::vector<Option> options = sender_.options({});
  std::erase_if(options, [](const Option& option) {
    constexpr std::array kOwn{"--cpu", "--vendor", "--isa", "--onednn", "--wait", "--json"};
    return std::ranges::count(kOwn, option.name.substr(0, option.name.find(' '))) > 0;
  });
  return options;
}

void SweepUpload::prepare() {
  job_ = sender_.describe().facts;
  job_.try_emplace("started", format_time(Time::now()));
  if (sender_.daemon().token.empty()) throw InputError("--upload needs OPFLAKE_TOKEN, a token of the daemon");
}

void SweepUpload::send(const rerun::Suite& suite, const rerun::Sweep& sweep) const {
  for (const rerun::PassResult& pass : sweep.passes) {
    const rerun::Cpu& cpu = suite.cpus[pass.setting.cpu];
    ci::Facts facts = job_;
    facts["variant"] += (facts["variant"].empty() ? "" : " ") + cpu.profile;
    facts["cpu"] = cpu.machine.cpu;
    facts["vendor"] = cpu.machine.vendor;
    facts["isa"] = cpu.machine.isa ? name_of(*cpu.machine.isa) : "";
    if (sweep.has_onednn) facts["onednn"] = pass.setting.onednn ? "on" : "off";
    facts["status"] = pass.finished && pass.problem.empty() && pass.failures.empty() ? "0" : "1";
    ci::drop_empty(facts);
    Margins margins;
    for (const auto& [test, margin] : pass.margins) margins[sweep.tests[test]] = margin;
    sender_.send_margins(sender_.send(facts, ci::bundle({{"sweep.xml", rerun::junit_of_pass(sweep, pass)}})), margins);
  }
}

}  // namespace opflake::cli
