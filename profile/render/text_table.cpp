#include "profile/render/text_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "profile/base/text.h"
#include "profile/query/names.h"
#include "profile/render/format.h"

namespace stackwire {
namespace {

constexpr std::string_view kGap = "  ";

std::string caption_text(const Caption& caption, std::size_t room, const TextStyle& style) {
  std::string name = printable(caption.name);
  std::string place = printable(caption.place);
  std::size_t indent = caption.indent;
  if (!style.whole) {
    indent = std::min(indent, room / 2);
    room -= indent;
    if (columns_of(name) + kGap.size() + columns_of(place) > room && !place.empty()) {
      const std::size_t left_by_name = room - std::min(room, columns_of(name) + kGap.size());
      place = shortened_name(place, std::max(left_by_name, room / 3));
    }
    room -= place.empty() ? 0 : kGap.size() + columns_of(place);
    if (!caption.is_code) {
      name = shortened_name(name, room);
    } else if (columns_of(name) > room) {
      name = std::string(first_columns(name, room - 1)) + "…";
    }
  }
  return std::string(indent, ' ') + colored(name, caption.color, style) +
         (place.empty() ? "" : std::string(kGap) + colored(place, Color::faint, style));
}

}  // namespace

std::string colored(std::string text, Color color, const TextStyle& style) {
  constexpr std::array kCodes = {0, 1, 2, 31, 32};
  if (!style.has_color || color == Color::plain) return text;
  return fmt::format("\x1b[{}m{}\x1b[0m", kCodes.at(static_cast<std::size_t>(color)), text);
}

Caption caption_of(const Function& function) {
  return {std::string(shown_name(function)), place_text(function)};
}

TextTable::TextTable(std::vector<std::string> headings) {
  Caption last{.name = std::move(headings.back()), .color = Color::bold};
  headings.pop_back();
  add(std::move(headings), std::move(last), Color::bold);
}

void TextTable::add(std::vector<std::string> figures, Caption caption, Color color) {
  rows_.push_back({std::move(figures), std::move(caption), color});
}

std::string TextTable::text(const TextStyle& style) const {
  constexpr std::size_t kLeastRoomForACaption = 16;
  if (rows_.size() == 1) return "";
  std::vector<std::size_t> widths(rows_.front().figures.size());
  for (const TextRow& row : rows_) {
    for (std::size_t i = 0; i < row.figures.size(); ++i) {
      widths[i] = std::max(widths[i], columns_of(row.figures[i]));
    }
  }
  std::string text = "\n";
  for (const TextRow& row : rows_) {
    std::string figures;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      const std::string_view figure = i < row.figures.size() ? row.figures[i] : std::string_view();
      if (widths[i] > 0)
        figures.append(widths[i] - columns_of(figure), ' ').append(figure).append(kGap);
    }
    const std::size_t used = columns_of(figures);
    const std::size_t room = std::max(style.columns, used + kLeastRoomForACaption) - used;
    text += colored(figures, row.color, style) + caption_text(row.caption, room, style);
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

}  // namespace stackwire
