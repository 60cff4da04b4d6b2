#include <fmt/core.h>

#include <algorithm>

#include "profile/base/json_text.h"
#include "profile/query/calls.h"
#include "profile/query/merged_tree.h"
#include "profile/query/spelling.h"

namespace stackwire {
namespace {

/// Written without recursion, because a stack may be as deep as its file is long.
std::string tree_json(const CallAnswers& answers) {
  std::vector<std::string> fields(answers.functions.size() + 1);
  fields.back() = function_json_fields(kRootFunction.as<std::string>());
  std::string json;
  for (std::size_t i = 0; i < answers.tree.size(); ++i) {
    const auto& [function, depth, self, total] = answers.tree[i];
    std::string& own = fields[std::min<std::size_t>(function, fields.size() - 1)];
    if (own.empty()) own = function_json_fields(answers.functions[function]);
    json.append("\n  {").append(own).append(R"(,"self":)").append(std::to_string(self));
    json.append(R"(,"total":)").append(std::to_string(total)).append(R"(,"children":[)");
    const std::uint32_t next_depth = i + 1 < answers.tree.size() ? answers.tree[i + 1].depth : 0;
    for (std::uint32_t open = next_depth; open <= depth; ++open) json += "]}";
    if (next_depth <= depth) json += ',';
  }
  return json;
}

std::string neighbours_json(const CallAnswers& answers,
                            std::span<const CallAnswers::Neighbour> rows, std::size_t top) {
  JsonList list;
  for (const auto& [function, total] : rows.first(std::min(top, rows.size()))) {
    list.add(fmt::format("\n  {{{},\"total\":{}}}",
                         function_json_fields(answers.functions[function]), total));
  }
  return list.text();
}

}  // namespace

std::string calls_json(const CallAnswers& answers, std::size_t top) {
  std::string json;
  if (!answers.tree.empty()) json = "\n \"tree\":" + tree_json(answers);
  if (answers.neighbours) {
    json += fmt::format("\n \"callers\":[{}],\n \"callees\":[{}],",
                        neighbours_json(answers, answers.neighbours->callers, top),
                        neighbours_json(answers, answers.neighbours->callees, top));
  }
  if (answers.lines) {
    JsonList list;
    for (const auto& [url, line, cost] : answers.lines->rows) {
      list.add(fmt::format("\n  {{\"url\":{},\"line\":{},\"self\":{},\"total\":{}}}",
                           json_string(url), line, cost.self.amount, cost.total.amount));
    }
    json += fmt::format("\n \"lines\":[{}],", list.text());
  }
  return json;
}

}  // namespace stackwire
