#pragma once

#include <functional>

#include "profile/query/calls.h"
#include "profile/render/text_table.h"

namespace stackwire {

/// A source file, as far as its lines can be shown beside their costs.
struct ShownSource {
  /// Null if the file is unavailable, or has changed.
  std::shared_ptr<const std::string> text;
  /// Whether it was edited after it was recorded.
  bool has_changed = false;
};
using SourceLookup = std::function<ShownSource(const std::string& url)>;

/// The call tree, the callers and the lines as tables. Shares are of `total`.
std::string calls_text(const CallAnswers& answers, Unit unit, std::int64_t total, std::size_t top,
                       const TextStyle& style, const SourceLookup& source_of);

}  // namespace stackwire
