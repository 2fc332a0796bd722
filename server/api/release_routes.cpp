#include <fmt/format.h>

#include "server/api/export.hpp"
#include "server/api/resources.hpp"
#include "server/api/routes.hpp"
#include "server/app/access.hpp"
#include "server/app/quarantines.hpp"
#include "server/app/release.hpp"
#include "server/app/settler.hpp"

namespace opflake {
BOOST_DESCRIBE_STRUCT(Quarantine, (), (id, test, finding, owner, reason, isa, created, expires, lifted))
}

namespace opflake::app {
BOOST_DESCRIBE_STRUCT(QuarantineRequest, (), (finding, test, owner, reason, isa, expires))
}

namespace opflake::api {
namespace {

constexpr std::int64_t kRulingsShown = 100;
constexpr std::array<std::string_view, 6> kRulingColumns{"test",        "verdict.class", "verdict.severity",
                                                         "machine.isa", "job",           "reason"};

std::vector<json::value> rulings_json(app::Reading& reading, const std::vector<analysis::Ruling>& rulings,
                                      std::int64_t limit) {
  return page_by_position(rulings, {.limit = limit})
      .map([&](const analysis::Ruling& ruling) {
        return finding_json(app::show_finding(reading, ruling.failure), {{"reason", ruling.reason}});
      })
      .items;
}

std::string markdown_section(std::string_view title, const std::vector<json::value>& shown, std::size_t count) {
  if (count == 0) return "";
  const std::string rest = count > shown.size() ? fmt::format("\nAnd {} more.\n", count - shown.size()) : "";
  return fmt::format("\n### {} ({})\n\n{}{}", title, count, markdown_table(shown, kRulingColumns), rest);
}

http::Response get_gate(Call& call) {
  app::Reading reading(call.app, call.project());
  const auto [commit, gate] = app::gate_of(reading, call.required("commit"));
  const std::int64_t limit = call.number("limit", 0, 10'000).value_or(kRulingsShown);
  const std::vector<json::value> blocking = rulings_json(reading, gate.blocking, limit);
  const std::vector<json::value> excused = rulings_json(reading, gate.excused, limit);
  if (call.format() == Format::csv) throw InputError("the gate comes as json or markdown");
  if (call.format() == Format::json) {
    return json_reply(json::object{{"commit", commit},
                                   {"decision", name_of(gate.decision)},
                                   {"summary", gate.summary},
                                   {"waiting", json::encode(gate.waiting)},
                                   {"problems", json::encode(gate.problems)},
                                   {"blocking_count", gate.blocking.size()},
                                   {"excused_count", gate.excused.size()},
                                   {"blocking", json::encode(blocking)},
                                   {"excused", json::encode(excused)}});
  }
  std::string reasons;
  const auto add_reasons = [&, &summary = gate.summary](std::string_view label, const std::vector<std::string>& all) {
    for (const std::string& reason : all) {
      if (reason != summary) reasons += fmt::format("- {}: {}\n", label, markdown_text(reason));
    }
  };
  add_reasons("Blocks", gate.problems);
  add_reasons("Waiting", gate.waiting);
  const std::string text =
      fmt::format("## opflake gate for {}: {}\n\n{}\n{}{}", markdown_text(commit), name_of(gate.decision),
                  markdown_text(gate.summary), reasons.empty() ? "" : "\n", reasons);
  return markdown_reply(text + markdown_section("Blocking", blocking, gate.blocking.size()) +
                        markdown_section("Excused", excused, gate.excused.size()));
}

json::object tally_differences(const std::vector<analysis::Difference>& differences) {
  using Tally = std::map<analysis::Change, int>;
  Tally counts;
  std::map<Class, Tally> by_class;
  std::map<std::string_view, Tally> by_isa;
  for (analysis::Change change : all_of<analysis::Change>()) counts[change] = 0;
  for (const auto& [change, failure] : differences) {
    ++counts[change];
    ++by_class[failure.class_][change];
    ++by_isa[failure.isa ? name_of(*failure.isa) : "unknown"][change];
  }
  return {{"counts", json::encode(counts)}, {"by_class", json::encode(by_class)}, {"by_isa", json::encode(by_isa)}};
}

http::Response get_comparison(Call& call) {
  app::settle_if_quick(call.app, call.project());
  app::Reading reading(call.app, call.project());
  app::Comparison comparison = app::compare(reading, call.text("base"), call.required("head"));
  json::object more = tally_differences(comparison.differences);
  more["base"] = comparison.base;
  more["head"] = comparison.head;
  const auto change = call.choice<analysis::Change>("change");
  const auto wanted = call.choice<Class>("class");
  const auto isa = call.choice<Isa>("isa");
  std::erase_if(comparison.differences, [&](const analysis::Difference& difference) {
    return (change && difference.change != change) || (wanted && difference.failure.class_ != wanted) ||
           (isa && difference.failure.isa != isa);
  });
  const auto page =
      page_by_position(comparison.differences, call.paging()).map([&](const analysis::Difference& difference) {
        return finding_json(app::show_finding(reading, difference.failure), {{"change", name_of(difference.change)}});
      });
  return list_reply(call, page,
                    {"change", "test", "verdict.class", "verdict.severity", "machine.isa", "verdict.summary"},
                    std::move(more));
}

http::Response get_quarantines(Call& call) {
  const bool all = call.flag("all").value_or(false);
  return list_reply(call, app::list_quarantines(call.app, call.project(), all, call.paging()),
                    {"id", "test", "isa", "owner", "reason", "created", "expires", "lifted"});
}

http::Response post_quarantine(Call& call) {
  const auto request = call.body<app::QuarantineRequest>();
  return json_reply(json::encode(app::add_quarantine(call.app, call.project(), request, app::actor_of(call.token))),
                    201);
}

http::Response delete_quarantine(Call& call) {
  return json_reply(json::encode(app::lift_quarantine(call.app, call.project(), call.id(), app::actor_of(call.token))));
}

}  // namespace

std::vector<Route> release_routes() {
  return {
      {"GET", "/api/v1/projects/{project}/gate", Scope::read, get_gate},
      {"GET", "/api/v1/projects/{project}/compare", Scope::read, get_comparison},
      {"GET", "/api/v1/projects/{project}/quarantines", Scope::read, get_quarantines},
      {"POST", "/api/v1/projects/{project}/quarantines", Scope::admin, post_quarantine},
      {"DELETE", "/api/v1/projects/{project}/quarantines/{id}", Scope::admin, delete_quarantine},
  };
}

}  // namespace opflake::api
