#include "server/rerun/runner.hpp"

#include "storage/json/codec.hpp"

namespace opflake::rerun {

void check_runner(const Runner& runner) {
  if (runner.command.empty()) throw InputError("a runner needs a command");
}

std::string job_request(std::string_view test, std::string_view commit) {
  return json::print(json::object{{"test", test}, {"commit", commit}});
}

std::string run_job(const Runner&, std::string_view, const std::stop_token&) {
  return R"({"problem":"reruns are not built yet"})";
}

Finding with_rerun(Finding own, std::string_view, std::string_view) { return own; }

}  // namespace opflake::rerun
