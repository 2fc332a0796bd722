#include <fmt/format.h>

#include "server/app/app.hpp"
#include "server/cli/settings.hpp"

namespace opflake::cli {
namespace {

class BackupCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {{"FILE", "The copy to write; it must not exist", &copy_, true},
            settings_.data_option(),
            settings_.file_option()};
  }

  int run() override {
    const Config config = settings_.load();
    app::back_up(config, copy_);
    fmt::print("Wrote {}. To restore it, copy it into an empty data folder as {}.\n", copy_,
               config.database().filename().string());
    return 0;
  }

 private:
  Settings settings_;
  std::string copy_;
};

}  // namespace

std::unique_ptr<Command> backup_command() { return std::make_unique<BackupCommand>(); }

}  // namespace opflake::cli
