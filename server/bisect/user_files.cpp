#include "server/bisect/user_files.hpp"

#include <re2/re2.h>

#include "server/checkout/worktree.hpp"

namespace opflake::bisect {
namespace {

namespace fs = std::filesystem;

bool is_in_environment(const fs::path& checkout, fs::path relative) {
  for (; !relative.empty(); relative = relative.parent_path()) {
    if (checkout::is_python_environment(checkout / relative)) return true;
  }
  return false;
}

}  // namespace

UserFiles::UserFiles(checkout::Git git, fs::path checkout, fs::path copy)
    : git_(std::move(git)),
      checkout_(std::move(checkout)),
      copy_(std::move(copy)),
      prefix_(fs::current_path().lexically_relative(checkout_)) {}

std::string UserFiles::adopt(std::string_view text) {
  if (std::error_code not_a_path; fs::exists(checkout_ / prefix_ / text, not_a_path) && !text.empty())
    return adopt_path(std::string(text));
  // Else a path is what lies between a shell's separators, but the checkout's own may hold any of them.
  const RE2 piece("(?s)(" + RE2::QuoteMeta(checkout_.string()) + R"([^\s'"=:;&|()<>]*|[^\s'"=:;&|()<>]+)|(.))",
                  RE2::Latin1);
  std::string adopted;
  re2::StringPiece rest(text.data(), text.size());
  for (std::string word, separator; RE2::Consume(&rest, piece, &word, &separator);)
    adopted += word.empty() ? separator : adopt_path(word);
  return adopted;
}

std::string UserFiles::adopt_path(const std::string& word) {
  std::error_code not_a_path;
  fs::path whole = (checkout_ / prefix_ / word).lexically_normal();
  // The checkout may be named through a link. An environment's program is a link too, and must stay one.
  if (whole.lexically_relative(checkout_).string().starts_with("..")) {
    whole = is_directory(whole, not_a_path) ? weakly_canonical(whole, not_a_path)
                                            : weakly_canonical(whole.parent_path(), not_a_path) / whole.filename();
  }
  const fs::path relative = whole.lexically_relative(checkout_);
  if (relative.empty()) return word;
  if (relative.string().starts_with(".."))
    return word.starts_with("..") && exists(whole, not_a_path) ? whole.string() : word;
  if (exists(whole, not_a_path)) {
    if (word.find('/') != std::string::npos && is_in_environment(checkout_, relative)) return whole;
    const auto untracked = [&] {
      return git_.attempt({"--literal-pathspecs", "ls-files", "--others", "--exclude-standard", "--", whole}) != "";
    };
    if (is_regular_file(whole) && untracked()) untracked_.insert(relative);
  }
  return fs::path(word).is_absolute() ? (copy_ / relative).lexically_normal().string() : word;
}

void UserFiles::bring_along() const {
  for (const fs::path& file : untracked_) {
    if (exists(symlink_status(copy_ / file))) continue;
    create_directories((copy_ / file).parent_path());
    copy_file(checkout_ / file, copy_ / file);
    // It may be the product of a build, which `make` must not take for fresh.
    last_write_time(copy_ / file, fs::file_time_type::clock::now() - std::chrono::years(20));
  }
}

}  // namespace opflake::bisect
