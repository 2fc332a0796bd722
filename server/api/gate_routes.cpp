#include <fmt/format.h>

#include "server/api/export.hpp"
#include "server/api/resources.hpp"
#include "server/api/routes.hpp"
#include "server/app/release.hpp"
#include "storage/model/errors.hpp"

namespace opflake::api {
namespace {

constexpr std::int64_t kRulingsShown = 100;
constexpr std::array<std::string_view, 7> kRulingColumns{
    "test", "verdict.class", "verdict.severity", "machine.isa", "job", "variant", "reason"};
constexpr std::array<std::string_view, 3> kNotRunColumns{"test", "job", "variant"};

json::value rulings_json(app::ProjectSnapshot& snapshot, const std::vector<analysis::Ruling>& rulings,
                         std::int64_t limit) {
  return json::encode(page_by_position(rulings, {.limit = limit})
                          .map([&](const analysis::Ruling& ruling) {
                            return finding_json(app::show_finding(snapshot, *ruling.failed.facts),
                                                {{"reason", ruling.reason}});
                          })
                          .items);
}

// The request with which an admin takes this way out, or null.
json::value admin_call(const analysis::WayOut& way, const app::CommitGate& answer, const std::string& project) {
  using enum analysis::WayOut::AdminCall;
  const auto request = [&](std::string_view method, std::string_view route, json::value body = {}) {
    return json::object{
        {"method", method}, {"path", fmt::format("/api/v1/projects/{}/{}", project, route)}, {"body", std::move(body)}};
  };
  switch (way.call) {
    case retire:
      return request("POST", "retirements", json::encode(way.variant));
    case accept:
      return request("POST", "acceptances",
                     json::object{{"commit", answer.commit}, {"base", answer.base.value_or("")}});
    case dismiss_run:
      return request("POST", fmt::format("runs/{}/dismiss", way.id));
    case dismiss_delivery:
      return request("DELETE", fmt::format("deliveries/{}", way.id));
    default:
      return nullptr;
  }
}

json::object gate_json(app::ProjectSnapshot& snapshot, const app::CommitGate& answer, std::int64_t limit) {
  const analysis::Gate& gate = answer.gate;
  json::array ways_out;
  for (const analysis::WayOut& way : gate.ways_out)
    ways_out.push_back(json::object{{"text", way.text}, {"request", admin_call(way, answer, snapshot.project().name)}});
  json::object members{{"commit", answer.commit},
                       {"base", json::encode(answer.base)},
                       {"branch", answer.branch},
                       {"known", answer.is_known},
                       {"decision", name_of(gate.decision)},
                       {"summary", gate.summary},
                       {"waiting", json::encode(gate.waiting)},
                       {"problems", json::encode(gate.problems)},
                       {"ways_out", std::move(ways_out)},
                       {"blocking_count", gate.blocking.size()},
                       {"excused_count", gate.excused.size()},
                       {"preexisting_count", gate.preexisting.size()},
                       {"not_run_count", count_of(gate.not_run)}};
  members["blocking"] = rulings_json(snapshot, gate.blocking, limit);
  members["excused"] = rulings_json(snapshot, gate.excused, limit);
  members["preexisting"] = rulings_json(snapshot, gate.preexisting, limit);
  members["not_run"] = json::encode(not_run_json(snapshot, gate.not_run, 0, limit));
  return members;
}

std::string markdown_section(const json::object& gate, const std::string& list, std::string_view title,
                             std::span<const std::string_view> columns) {
  const json::array& shown = gate.at(list).get_array();
  const auto count = json::decode<std::size_t>(gate.at(list + "_count"));
  if (count == 0) return "";
  const std::string rest =
      count > shown.size() ? fmt::format("\nAnd {} more. A greater `limit` lists them.\n", count - shown.size()) : "";
  return fmt::format("\n### {} ({})\n\n{}{}", title, count, markdown_table(shown, columns), rest);
}

std::string markdown_ways_out(const json::array& ways_out) {
  std::string text = ways_out.empty() ? "" : "\n### What to do\n\n";
  for (const json::value& way : ways_out) {
    text += fmt::format("- {}\n", markdown_text(way.at("text").get_string()));
    const json::value& request = way.at("request");
    if (request.is_null()) continue;
    // JSON has no line break, so nothing in it can end the indented block.
    text += fmt::format("\n      {} {}{}\n\n", std::string_view(request.at("method").get_string()),
                        std::string_view(request.at("path").get_string()),
                        request.at("body").is_null() ? "" : " " + json::print(request.at("body")));
  }
  return text;
}

std::string gate_markdown(const app::CommitGate& answer, const json::object& members) {
  const analysis::Gate& gate = answer.gate;
  std::string reasons;
  for (const auto& [label, all] : {std::pair("Blocks", &gate.problems), std::pair("Waiting", &gate.waiting)}) {
    for (const std::string& reason : *all) {
      if (reason != gate.summary) reasons += fmt::format("- {}: {}\n", label, markdown_text(reason));
    }
  }
  return fmt::format("## opflake gate for {}: {}\n\n{}{}\n{}{}", markdown_text(answer.commit), name_of(gate.decision),
                     markdown_text(gate.summary),
                     answer.base ? fmt::format(" The base is {}.", markdown_text(*answer.base)) : "",
                     reasons.empty() ? "" : "\n", reasons) +
         markdown_section(members, "blocking", "Blocking", kRulingColumns) +
         markdown_ways_out(members.at("ways_out").get_array()) +
         markdown_section(members, "preexisting", "Failing at the base too", kRulingColumns) +
         markdown_section(members, "excused", "Excused", kRulingColumns) +
         markdown_section(members, "not_run", "Not run", kNotRunColumns);
}

http::Response get_gate(Call& call) {
  if (call.format() == ReplyFormat::csv) throw InputError("the gate comes as json or markdown");
  app::ProjectSnapshot snapshot(call.app, call.project());
  const app::CommitGate answer = app::gate_of(snapshot, call.required("commit"), call.text("base"));
  json::object members = gate_json(snapshot, answer, call.number("limit", 0, 10'000).value_or(kRulingsShown));
  return call.format() == ReplyFormat::json ? json_reply(std::move(members))
                                            : markdown_reply(gate_markdown(answer, members));
}

}  // namespace

std::vector<Route> gate_routes() { return {{"GET", "/api/v1/projects/{project}/gate", Scope::read, get_gate}}; }

}  // namespace opflake::api
