#include <pugixml.hpp>
#include <zlib.h>

#include <array>

#include "server/ingest/cpu_models.hpp"
#include "server/ingest/reports/reports.hpp"
#include "server/ingest/text/clean.hpp"
#include "server/ingest/text/scan.hpp"
#include "server/ingest/upload.hpp"
#include "storage/json/base64.hpp"
#include "storage/model/errors.hpp"

namespace opflake::ingest {
namespace {

// CTest labels it gzip, but it is a bare zlib stream. Damaged output is read as far as it goes.
std::string inflated(std::string bytes, UnpackBudget& budget) {
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(bytes.data()), .avail_in = static_cast<uInt>(bytes.size())};
  constexpr int kEitherHeader = MAX_WBITS + 32;
  if (inflateInit2(&stream, kEitherHeader) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> owner(&stream, inflateEnd);
  std::string text;
  std::array<char, 16 << 10> piece;
  for (int status = Z_OK; status == Z_OK;) {
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = piece.size();
    status = inflate(&stream, Z_NO_FLUSH);
    // Reading a program's output takes a few copies of it.
    budget.spend(4 * (piece.size() - stream.avail_out));
    text.append(piece.data(), piece.size() - stream.avail_out);
  }
  return text;
}

std::string test_output(const pugi::xml_node& results, UnpackBudget& budget) {
  const pugi::xml_node value = results.child("Measurement").child("Value");
  std::string output = text_of(value);
  if (value.attribute("encoding")) {
    std::optional<std::string> bytes = from_base64(std::move(output));
    if (!bytes) throw InputError("a test's output in the CTest report is not valid base64");
    output = std::move(*bytes);
  }
  return value.attribute("compression") ? inflated(std::move(output), budget) : output;
}

std::string measurement(const pugi::xml_node& results, const char* name) {
  return text_of(results.find_child_by_attribute("NamedMeasurement", "name", name).child("Value"));
}

}  // namespace

FileReport read_ctest_xml(const pugi::xml_node& site, UnpackBudget& budget) {
  if (!site.child("Testing")) throw InputError("a CTest file without <Testing>: upload Test.xml");
  ReportBuilder results;
  Ending ending = Ending::normal;
  const auto listed = site.child("Testing").child("TestList").children("Test");
  std::int64_t unreported = std::distance(listed.begin(), listed.end());
  for (const pugi::xml_node test : site.child("Testing").children("Test")) {
    std::string name(trim(text_of(test.child("Name"))));
    --unreported;
    if (name.empty()) name = kJob;
    const std::string_view status = test.attribute("Status").value();
    const pugi::xml_node details = test.child("Results");
    const std::string completion = measurement(details, "Completion Status");
    if (status == "passed") {
      results.add(std::move(name), RunnerResult::passed);
      ending = Ending::normal;
    } else if (status == "notrun" && (completion == "Disabled" || completion.starts_with("SKIP_"))) {
      results.add(std::move(name), RunnerResult::skipped);
    } else {
      const std::string code = measurement(details, "Exit Code");
      ending = Ending::on_failure;
      add_failed_program(results, name, test_output(details, budget),
                         code.empty() ? "Completion Status: " + completion : "Exit Code: " + code);
    }
  }
  results.note_ending(unreported > 0 && ending == Ending::on_failure ? Ending::cut_short : ending);
  Machine machine = machine_from_model(site.attribute("ModelName").value());
  if (machine.vendor.empty()) machine.vendor = vendor_name(valid_utf8(site.attribute("VendorString").value()));
  return results.take(machine);
}

}  // namespace opflake::ingest
