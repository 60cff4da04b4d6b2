#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "profile/base/bytes.h"
#include "profile/model/profile.h"

namespace stackwire {

/// A source map of version 3, plain or an index map, with Metro's and Hermes' extensions.
class SourceMap {
 public:
  /// 0-based.
  struct Position {
    std::int32_t line = 0;
    std::int32_t column = 0;

    auto operator<=>(const Position&) const = default;
  };

  static constexpr std::int32_t kNone = -1;

  /// From `generated` until the next segment, the code comes from `original` in `source`.
  struct Segment {
    Position generated;
    Position original;
    std::int32_t source = kNone;
    std::int32_t name = kNone;
  };

  struct Source {
    std::string url;
    /// From `x_facebook_sources`: the function that each stretch of the file is in, in order.
    std::vector<std::pair<Position, std::int32_t>> functions;
  };

  /// Throws an `Error` that starts with `path`.
  static SourceMap parse(const std::string& path, Bytes saved);

  /// The segments of one generated line, by column.
  [[nodiscard]] std::span<const Segment> line(std::int32_t number) const;
  /// The segment that holds a position, or the line's first. Null if it has no source.
  [[nodiscard]] const Segment* find(Position generated) const;
  /// The name of the function that a segment is in, if the map has Metro's table.
  [[nodiscard]] std::optional<std::string_view> enclosing_function(const Segment& segment) const;

  std::string path;
  /// The generated file, if the map names it.
  std::string file;
  /// The URL of the map's script, if a runtime has reported it.
  std::string script_url;
  std::int64_t version = 3;
  std::vector<Source> sources;
  std::vector<std::string> names;
  std::vector<Segment> segments;
  /// From `x_hermes_function_offsets`: where each function starts in the bytecode, in order.
  std::vector<std::int32_t> bytecode_functions;
};

/// A copy of `profile` with the original names, files and lines. It warns of a map that fits no
/// script.
Profile with_sources_restored(const Profile& profile, std::span<const SourceMap> maps);

}  // namespace stackwire
