#include <fmt/core.h>

#include <algorithm>

#include "profile/base/text.h"
#include "profile/formats/svg/svg.h"
#include "profile/query/flame_graph.h"
#include "profile/query/names.h"
#include "profile/render/format.h"

namespace stackwire {
namespace {

/// In pixels. A character of a monospaced font is 0.6 times as wide as it is high.
constexpr double kPictureWidth = 1200, kMargin = 10, kRowHeight = 17, kCharacterWidth = 0.6 * 12;

/// XML 1.0 allows neither control characters, U+FFFE and U+FFFF, nor bytes that are not UTF-8.
std::string xml_text(std::string_view text) {
  std::string escaped;
  for (const char byte : valid_utf8(printable(text))) {
    escaped += byte == '<'   ? "&lt;"
               : byte == '>' ? "&gt;"
               : byte == '&' ? "&amp;"
                             : std::string(1, byte);
    if (escaped.ends_with("\xEF\xBF\xBE") || escaped.ends_with("\xEF\xBF\xBF"))
      escaped.back() = '\xBD';
  }
  return escaped;
}

/// Functions of one file share a hue, as on the page.
std::string color_of(const Function& function) {
  if (function.kind == FunctionKind::label) return "#d8d8d8";
  const std::hash<std::string> hash;
  const std::size_t of_file = hash(function.url.empty() ? function.library : function.url);
  const std::size_t shade = hash(function.name) % 30;
  if (function.kind == FunctionKind::kernel) return fmt::format("rgb({},190,240)", 130 + shade);
  if (function.kind == FunctionKind::gc) return fmt::format("rgb({},215,165)", 130 + shade);
  return fmt::format("rgb({},{},{})", 255 - shade / 2, 150 + of_file % 60 + shade / 2, 90 + shade);
}

std::string text_element(double x, double row, std::string_view text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}">{}</text>)", x,
                     kMargin + (row + 1) * kRowHeight - 5, xml_text(text));
}

std::string bar_element(const FlameGraph& graph, const FlameGraph::Bar& bar, double x, double row,
                        double width) {
  constexpr double kPadding = 3;
  const auto columns =
      static_cast<std::size_t>(std::max(width - 2 * kPadding, 0.0) / kCharacterWidth);
  const Unit unit = graph.metric.unit;
  return fmt::format(
      R"(<g><title>{} ({}, {}; self {})</title><rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{}" fill="{}"/>{}</g>)"
      "\n",
      xml_text(function_text(bar.function)), amount_text(bar.total[0], unit),
      share_text(bar.total[0], graph.total[0]), amount_text(bar.self[0], unit), x,
      kMargin + row * kRowHeight, width, kRowHeight, color_of(bar.function),
      columns < 3 ? ""
                  : text_element(x + kPadding, row,
                                 shortened_name(printable(shown_name(bar.function)), columns)));
}

}  // namespace

OutputGenerator write_svg(Selection selection) {
  constexpr std::size_t kMostBars = 8000;
  const FlameOptions options{.max_bars = kMostBars};
  const FlameGraph graph = *make_flame_graph(selection, nullptr, options);
  const double inner_width = kPictureWidth - 2 * kMargin;
  std::string body =
      text_element(kMargin, 0,
                   fmt::format("{} {}", amount_text(graph.total[0], graph.metric.unit),
                               total_word(graph.metric)));
  // For each bar: its row, and where its next callee starts.
  std::vector<std::pair<double, double>> places;
  double rows = 0;
  for (const FlameGraph::Bar& bar : graph.bars) {
    const double width = inner_width * static_cast<double>(bar.total[0]) /
                         static_cast<double>(std::max<std::int64_t>(graph.total[0], 1));
    const auto [caller_row, x] = places.empty() ? std::pair(0.5, kMargin) : places[bar.caller];
    if (!places.empty()) places[bar.caller].second += width;
    places.emplace_back(caller_row + 1, x);
    rows = std::max(rows, caller_row + 2.5);
    body += bar_element(graph, bar, x, caller_row + 1, width);
  }
  for (const Diagnostic& notice : selection.notices()) {
    body += text_element(
        kMargin, rows++,
        shortened_name(notice.text, static_cast<std::size_t>(inner_width / kCharacterWidth)));
  }
  co_yield fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" font-family="monospace" font-size="12">)"
      "\n"
      R"(<rect width="100%" height="100%" fill="#fff"/><style>g rect{{stroke:#fff;stroke-width:.5}}</style>)"
      "\n{2}</svg>\n",
      kPictureWidth, 2 * kMargin + rows * kRowHeight, body);
}

}  // namespace stackwire
