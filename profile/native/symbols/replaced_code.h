#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "profile/base/time.h"

namespace stackwire::native {

/// The lines of a perf map whose addresses a later line has taken. A map is read after the samples
/// were taken, so such a line is kept until the samples have reached the moment of its replacement.
class ReplacedCode {
 public:
  struct Entry {
    std::uint64_t end = 0;
    std::string name;
    /// The number of the entry's line in the map, and that of the line which replaced it.
    std::uint64_t line = 0;
    std::uint64_t next_line = 0;
    /// The time of the file that had the later line, if that is known.
    std::optional<Timestamp> replaced_by;
  };

  /// Entries come in the order of their replacement.
  void add(std::uint64_t start, Entry entry);
  /// Drops what had been replaced at `time`, or once `line` was written. Returns true if there was
  /// any.
  bool drop_until(std::optional<Timestamp> time, std::uint64_t line);
  /// Drops the oldest entries until the rest fit.
  void shrink_to(std::size_t bytes);

  /// The entries that cover an address, oldest first.
  [[nodiscard]] std::vector<const Entry*> at(std::uint64_t address) const;
  [[nodiscard]] bool empty() const { return in_order_.empty(); }

 private:
  /// The start of the code, and the number of its line.
  using Key = std::pair<std::uint64_t, std::uint64_t>;

  static std::size_t bytes_of(const Entry& entry);
  void drop_oldest();

  std::map<Key, Entry> entries_;
  std::deque<Key> in_order_;
  std::uint64_t longest_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace stackwire::native
