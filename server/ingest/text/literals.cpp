#include "server/ingest/text/literals.hpp"

#include <hs/hs.h>

#include <stdexcept>
#include <string>

namespace opflake::ingest {

struct LiteralSet::State {
  hs_database_t* database = nullptr;
  hs_scratch_t* scratch = nullptr;

  ~State() {
    hs_free_scratch(scratch);
    hs_free_database(database);
  }
};

LiteralSet::LiteralSet(const std::vector<Group>& groups) : state_(std::make_unique<State>()) {
  std::vector<const char*> literals;
  std::vector<std::size_t> sizes;
  std::vector<unsigned> ids;
  for (unsigned group = 0; group < groups.size(); ++group) {
    for (const std::string_view literal : groups[group]) {
      literals.push_back(literal.data());
      sizes.push_back(literal.size());
      ids.push_back(group);
    }
  }
  const std::vector<unsigned> flags(ids.size(), HS_FLAG_SINGLEMATCH);
  hs_compile_error_t* error = nullptr;
  if (hs_compile_lit_multi(literals.data(), flags.data(), ids.data(), sizes.data(), ids.size(), HS_MODE_BLOCK, nullptr,
                           &state_->database, &error) != HS_SUCCESS) {
    const std::string reason = error->message;
    hs_free_compile_error(error);
    throw std::runtime_error("Vectorscan: " + reason);
  }
  if (hs_alloc_scratch(state_->database, &state_->scratch) != HS_SUCCESS) throw std::bad_alloc();
}

LiteralSet::~LiteralSet() = default;

std::uint64_t LiteralSet::find(std::string_view line) {
  std::uint64_t found = 0;
  const auto note = [](unsigned group, unsigned long long, unsigned long long, unsigned, void* bits) {
    *static_cast<std::uint64_t*>(bits) |= std::uint64_t{1} << group;
    return 0;
  };
  if (!line.empty()) hs_scan(state_->database, line.data(), line.size(), 0, state_->scratch, note, &found);
  return found;
}

}  // namespace opflake::ingest
