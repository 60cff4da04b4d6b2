#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "profile/model/diagnostic.h"
#include "profile/model/function.h"

namespace stackwire {

/// What the terminal or file that receives the text can show.
struct TextStyle {
  /// The width to which names are shortened.
  std::size_t columns = 160;
  bool has_color = false;
  /// Whether names and lists are shown in full.
  bool whole = false;
  /// Gives the text of the notes under a table.
  Wording wording = plain_wording;
};

enum class Color : std::uint8_t { plain, bold, faint, red, green };

/// `text` between the escape sequences of ECMA-48 for that colour, if the style allows colours.
std::string colored(std::string text, Color color, const TextStyle& style);

/// The label of a table row. Text from a profile needs no escaping, because the table does that.
struct Caption {
  /// The part that is shortened.
  std::string name;
  /// Such as "file:line".
  std::string place;
  std::size_t indent = 0;
  Color color = Color::plain;
  /// Whether `name` is a line of source, which loses its end and not its middle.
  bool is_code = false;
};

Caption caption_of(const Function& function);

/// Figures in columns that are aligned to the right, and a caption after them.
class TextTable {
 public:
  /// The last heading is that of the captions.
  explicit TextTable(std::vector<std::string> headings);

  void add(std::vector<std::string> figures, Caption caption, Color color = Color::plain);
  /// An empty line, and then the table. Nothing if it has no rows.
  [[nodiscard]] std::string text(const TextStyle& style) const;

 private:
  struct TextRow {
    std::vector<std::string> figures;
    Caption caption;
    Color color;
  };

  std::vector<TextRow> rows_;
};

}  // namespace stackwire
