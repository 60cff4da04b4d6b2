#include "profile/query/matched_ids.h"

#include <algorithm>
#include <map>

#include "profile/query/code_ids.h"

namespace stackwire {
namespace {

class IdTranslator {
 public:
  IdTranslator(const Profile& before, const Profile& after)
      : profiles_{&before, &after}, matched_(match_profiles(before, after)) {
    for (const std::size_t side : {kBefore, kAfter}) {
      libraries_[side].resize(matched_.rows.size());
      for (std::size_t i = 0; i < profiles_[side]->functions.size(); ++i)
        libraries_[side][matched_.row_of[side][0][i]] = library_id(profiles_[side]->functions[i]);
    }
  }

  [[nodiscard]] std::vector<std::uint64_t> on_side(std::span<const std::uint64_t> ids,
                                                   std::size_t side) const {
    std::vector<std::uint64_t> translated;
    std::vector<bool> rows(matched_.rows.size());
    for (const std::uint64_t id : ids) {
      if (const auto row = row_with_id(matched_, *profiles_[kAfter], id)) {
        rows[*row] = true;
        continue;
      }
      translated.push_back(library_on_side(id, side));
      // A format without files has only the functions of a library.
      for (std::size_t row = 0; row < rows.size(); ++row) {
        if (libraries_[side][row] == 0 && libraries_[1 - side][row] == id) rows[row] = true;
      }
    }
    for (std::size_t i = 0; i < profiles_[side]->functions.size(); ++i) {
      if (rows[matched_.row_of[side][0][i]])
        translated.push_back(function_id(profiles_[side]->functions[i]));
    }
    return translated;
  }

 private:
  /// The library on `side` that has the most functions of the other side's `library`, or 0.
  [[nodiscard]] std::uint64_t most_alike(std::uint64_t library, std::size_t side) const {
    std::map<std::uint64_t, std::size_t> shared = {{0, 0}};
    for (std::size_t row = 0; row < matched_.rows.size(); ++row) {
      if (libraries_[1 - side][row] == library && libraries_[side][row] != 0)
        ++shared[libraries_[side][row]];
    }
    return std::ranges::max_element(shared, {}, [](const auto& entry) { return entry.second; })
        ->first;
  }

  /// The match must be mutual, or one function that moved to a new file would pair two files.
  [[nodiscard]] std::uint64_t library_on_side(std::uint64_t id, std::size_t side) const {
    if (std::ranges::count(libraries_[side], id) > 0) return id;
    const std::uint64_t other = most_alike(id, side);
    return other != 0 && most_alike(other, 1 - side) == id ? other : id;
  }

  std::array<const Profile*, 2> profiles_;
  MatchedFunctions matched_;
  /// By side, then by row. It is 0 where that side lacks the function, or its library.
  std::array<std::vector<std::uint64_t>, 2> libraries_;
};

}  // namespace

std::optional<std::uint32_t> row_with_id(const MatchedFunctions& functions, const Profile& after,
                                         std::uint64_t id) {
  if (const auto row = std::ranges::find(functions.rows, id, function_id);
      row != functions.rows.end())
    return row - functions.rows.begin();
  const auto own = std::ranges::find(after.functions, id, function_id);
  if (own == after.functions.end()) return std::nullopt;
  return functions.row_of[kAfter][0][own - after.functions.begin()];
}

void match_ids(const Profile& before, const Profile& after, std::array<Filter, 2>& filters) {
  const auto has_ids = [](const Filter& filter) {
    return !filter.focus_ids.empty() || !filter.hide_ids.empty();
  };
  if (&before == &after || std::ranges::none_of(filters, has_ids)) return;
  const IdTranslator translator(before, after);
  for (const std::size_t side : {kBefore, kAfter}) {
    for (std::vector<std::uint64_t>& ids : filters[side].focus_ids)
      ids = translator.on_side(ids, side);
    filters[side].hide_ids = translator.on_side(filters[side].hide_ids, side);
  }
}

}  // namespace stackwire
