#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "profile/base/encoding.h"
#include "profile/base/error.h"
#include "profile/formats/input/json.h"
#include "profile/formats/source_map/source_map.h"

namespace stackwire {
namespace {

using Position = SourceMap::Position;

/// Tools nest index maps one level deep.
constexpr int kMaxSectionNesting = 16;

/// Reads `mappings`: groups between semicolons, of segments between commas, of base64 VLQ numbers.
class VlqText {
 public:
  explicit VlqText(std::string_view text) : text_(text) {}

  /// Calls `visit(group, numbers)` for each segment.
  void for_each_segment(const auto& visit) {
    std::vector<std::int64_t> numbers;
    for (std::int64_t group = 0; position_ <= text_.size(); ++position_) {
      numbers.clear();
      while (position_ < text_.size() && text_[position_] != ',' && text_[position_] != ';') {
        numbers.push_back(next_number());
      }
      if (!numbers.empty()) visit(group, numbers);
      if (position_ < text_.size() && text_[position_] == ';') ++group;
    }
  }

  /// Returns `value`. Throws `Error` unless it is at least 0 and below `limit`.
  [[nodiscard]] std::int32_t checked(std::int64_t value, std::string_view what,
                                     std::size_t limit = INT32_MAX) const {
    if (value < 0 || std::cmp_greater_equal(value, limit))
      throw fault(fmt::format("there is no {} {}", what, value));
    return static_cast<std::int32_t>(value);
  }

 private:
  [[nodiscard]] Error fault(std::string_view cause) const {
    return Error{fmt::format("mappings, character {}: {}", position_, cause)};
  }

  std::int64_t next_number() {
    constexpr std::string_view kDigits =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    constexpr std::size_t kContinues = 32;
    std::int64_t bits = 0;
    for (int shift = 0; shift <= 30; shift += 5) {
      const std::size_t digit =
          position_ < text_.size() ? kDigits.find(text_[position_]) : std::string_view::npos;
      if (digit == std::string_view::npos) throw fault("expected a base64 digit");
      ++position_;
      bits |= static_cast<std::int64_t>(digit % kContinues) << shift;
      if (digit < kContinues) return bits % 2 == 1 ? -(bits / 2) : bits / 2;
    }
    throw fault("a number has more than 32 bits");
  }

  std::string_view text_;
  std::size_t position_ = 0;
};

/// Names, and mappings that index them: a whole map's, or those of one source's functions.
struct NamedMappings {
  void read_field(std::string_view key, json::Value value) {
    if (key == "mappings") mappings = json::text(value);
    if (key != "names") return;
    json::for_each_item(value,
                        [&](json::Value name) { names.push_back(json::label(name).value_or("")); });
  }

  std::vector<std::string_view> names;
  std::optional<std::string_view> mappings;
};

/// One map as it is written. Its keys come in any order, so it is decoded afterwards.
struct WrittenMap {
  /// Where it starts in the map that holds it.
  Position offset;
  std::optional<std::size_t> holder;
  NamedMappings code;
  std::string_view root;
  std::vector<std::string_view> sources;
  std::vector<NamedMappings> functions;
  bool has_sections = false;
};

class MapReader {
 public:
  explicit MapReader(SourceMap& map) : map_(map) {}

  void read(json::Value root) {
    written_.emplace_back();
    read_map(root, 0, 0);
    for (WrittenMap& part : written_) {
      if (!part.code.mappings && !part.has_sections) {
        throw Error(part.holder ? "a section has no map of its own"
                                : "this is not a source map: it has neither mappings nor sections");
      }
      if (part.holder) part.offset = placed(written_[*part.holder].offset, part.offset);
      add(part);
    }
    std::ranges::stable_sort(map_.segments, {}, &SourceMap::Segment::generated);
    std::ranges::sort(map_.bytecode_functions);
  }

 private:
  /// A section's column moves only its first line.
  static Position placed(Position offset, Position inside) {
    const auto sum = [](std::int64_t a, std::int64_t b) {
      return static_cast<std::int32_t>(std::clamp<std::int64_t>(a + b, 0, INT32_MAX));
    };
    return {sum(offset.line, inside.line),
            sum(inside.line == 0 ? offset.column : 0, inside.column)};
  }

  // NOLINTBEGIN(misc-no-recursion): kMaxSectionNesting bounds it.
  void read_map(json::Value object, std::size_t index, int depth) {
    if (depth > kMaxSectionNesting) throw Error("sections: nested deeper than the limit of 16");
    const std::function<void(json::Value)> read_one_section = [&](json::Value section) {
      read_section(section, index, depth + 1);
    };
    json::for_each_field(object, [&](std::string_view key, json::Value value) {
      WrittenMap& part = written_[index];
      part.code.read_field(key, value);
      if (key == "file" && depth == 0) map_.file = json::text(value).value_or("");
      if (key == "version") map_.version = std::max(map_.version, json::integer(value).value_or(0));
      if (key == "sourceRoot") part.root = json::text(value).value_or("");
      if (key == "x_facebook_sources") read_function_maps(value, part);
      if (key == "x_hermes_function_offsets") read_bytecode_functions(value);
      if (key == "sections") part.has_sections = json::for_each_item(value, read_one_section);
      if (key == "sources") part.sources = json::texts(value);
    });
  }

  void read_section(json::Value section, std::size_t holder, int depth) {
    const std::size_t index = written_.size();
    Position& offset = written_.emplace_back(WrittenMap{.holder = holder}).offset;
    json::for_each_field(section, [&](std::string_view key, json::Value value) {
      if (key == "map") read_map(value, index, depth);
      if (key != "offset") return;
      json::for_each_field(value, [&](std::string_view field, json::Value number) {
        if (field == "line") offset.line = json::int32_or(number, 0);
        if (field == "column") offset.column = json::int32_or(number, 0);
      });
    });
  }
  // NOLINTEND(misc-no-recursion)

  /// For each source, null or a list whose first item is its function map.
  static void read_function_maps(json::Value list, WrittenMap& part) {
    json::for_each_item(list, [&](json::Value metadata) {
      NamedMappings& functions = part.functions.emplace_back();
      bool first = true;
      json::for_each_item(metadata, [&](json::Value item) {
        if (!std::exchange(first, false)) return;
        json::for_each_field(item, [&](std::string_view key, json::Value value) {
          functions.read_field(key, value);
        });
      });
    });
  }

  void read_bytecode_functions(json::Value segments) {
    json::for_each_field(segments, [&](std::string_view, json::Value offsets) {
      json::for_each_item(offsets, [&](json::Value offset) {
        map_.bytecode_functions.push_back(json::int32_or(offset, 0));
      });
    });
  }

  /// Appends the names, and returns the index of the first.
  std::int32_t add_names(const NamedMappings& part) {
    map_.names.insert(map_.names.end(), part.names.begin(), part.names.end());
    return static_cast<std::int32_t>(map_.names.size() - part.names.size());
  }

  /// A segment has three deltas: column, name and line. Each group starts at column 0.
  void add_functions(const NamedMappings& written, SourceMap::Source& source) {
    const std::int32_t first_name = add_names(written);
    VlqText text(written.mappings.value_or(""));
    Position at;
    std::int32_t name = 0;
    std::int64_t last_group = 0;
    text.for_each_segment([&](std::int64_t group, std::vector<std::int64_t>& change) {
      if (std::exchange(last_group, group) != group) at.column = 0;
      change.resize(3);
      at = {text.checked(at.line + change[2], "line"),
            text.checked(at.column + change[0], "column")};
      name = text.checked(name + change[1], "function name", written.names.size());
      source.functions.emplace_back(at, first_name + name);
    });
    std::ranges::stable_sort(source.functions, {}, [](const auto& entry) { return entry.first; });
  }

  void add(const WrittenMap& part) {
    const auto first_source = static_cast<std::int32_t>(map_.sources.size());
    for (std::size_t i = 0; i < part.sources.size(); ++i) {
      const std::string_view name = part.sources[i];
      const bool rooted = !part.root.empty() && name.find("://") == std::string_view::npos &&
                          !name.starts_with('/');
      const std::string_view slash = part.root.ends_with('/') ? "" : "/";
      map_.sources.push_back(
          {rooted ? fmt::format("{}{}{}", part.root, slash, name) : std::string(name)});
      if (i < part.functions.size()) add_functions(part.functions[i], map_.sources.back());
    }

    const std::int32_t first_name = add_names(part.code);
    VlqText text(part.code.mappings.value_or(""));
    SourceMap::Segment last{.source = 0, .name = 0};
    text.for_each_segment([&](std::int64_t line, const std::vector<std::int64_t>& change) {
      const std::int64_t column =
          (line == last.generated.line ? last.generated.column : 0) + change[0];
      last.generated = {text.checked(line, "line"), text.checked(column, "column")};
      SourceMap::Segment& segment =
          map_.segments.emplace_back(SourceMap::Segment{placed(part.offset, last.generated)});
      if (change.size() < 4) return;
      last.source = text.checked(last.source + change[1], "source", part.sources.size());
      last.original = {text.checked(last.original.line + change[2], "line"),
                       text.checked(last.original.column + change[3], "column")};
      segment.source = first_source + last.source;
      segment.original = last.original;
      if (change.size() < 5) return;
      last.name = text.checked(last.name + change[4], "name", part.code.names.size());
      segment.name = first_name + last.name;
    });
  }

  SourceMap& map_;
  std::deque<WrittenMap> written_;
};

}  // namespace

SourceMap SourceMap::parse(const std::string& path, Bytes saved) {
  SourceMap map{.path = path};
  try {
    Bytes text = decode(std::move(saved));
    // A server may put this line first, so that the map cannot be loaded as a script.
    if (text.data.starts_with(")]}"))
      text.data.remove_prefix(std::min(text.data.find('\n'), text.data.size()));
    json::Document(text).read([&](json::Value root) { MapReader(map).read(root); });
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", path, error.what()));
  }
  return map;
}

}  // namespace stackwire
