#include <array>

#include "server/cli/command.hpp"

namespace opflake::cli {

// Each is defined in the file of its name.
std::unique_ptr<Command> serve_command();
std::unique_ptr<Command> analyze_command();
std::unique_ptr<Command> replay_command();
std::unique_ptr<Command> as_cpu_command();
std::unique_ptr<Command> rerun_command();
std::unique_ptr<Command> sweep_command();
std::unique_ptr<Command> bisect_command();
std::unique_ptr<Command> run_command();
std::unique_ptr<Command> upload_command();
std::unique_ptr<Command> gate_command();
std::unique_ptr<Command> worker_command();
std::unique_ptr<Command> doctor_command();
std::unique_ptr<Command> backup_command();

constexpr auto kCommands = std::to_array<CommandRow>({
    {"serve", "Run the daemon", serve_command},
    {"analyze", "Read reports, logs or op cases, replay what can be, and print findings", analyze_command},
    {"replay", "Run one op case across ISA levels, with and without oneDNN", replay_command},
    {"as-cpu", "Run a command and its children as another CPU", as_cpu_command},
    {"rerun", "Run your own tests across CPUs, backends, threads and seeds", rerun_command},
    {"sweep", "Run a whole suite once as each CPU, and explain what fails", sweep_command},
    {"bisect", "Find the commit that broke a test, even a flaky one or on another CPU", bisect_command},
    {"run", "Run the tests in CI, and send their results to the daemon", run_command},
    {"upload", "Send reports and logs from CI to the daemon", upload_command},
    {"gate", "Wait for a commit's gate, and exit 0 only if it passes", gate_command},
    {"worker", "Run probes for a daemon on another host", worker_command},
    {"doctor", "Say what this host can replay, and why not the rest", doctor_command},
    {"backup", "Copy the database while the daemon runs", backup_command},
});

}  // namespace opflake::cli

int main(int argc, char** argv) { return opflake::cli::dispatch(opflake::cli::kCommands, {argv + 1, argv + argc}); }
