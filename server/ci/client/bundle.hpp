#pragma once

#include <span>
#include <string>

namespace opflake::ci {

/// The body of one upload: a lone file compressed, or files and folders as one tar.zst. The same files always give the
/// same bytes, which is what makes a second upload a resend. "-" is standard input. Throws InputError.
std::string bundle(std::span<const std::string> paths);

}  // namespace opflake::ci
