#include "server/step/margins.hpp"

#include <fstream>

#include "server/ingest/console/names.hpp"
#include "server/ingest/text/clean.hpp"

namespace opflake::step {

Margins margins_in(const std::filesystem::path& file) {
  Margins margins;
  std::ifstream lines(file);
  double margin = 0;
  for (std::string node; lines >> margin >> std::ws && std::getline(lines, node);) {
    double& greatest = margins[ingest::dotted_node(ingest::valid_utf8(node))];
    greatest = std::max(greatest, margin);
  }
  return margins;
}

}  // namespace opflake::step
