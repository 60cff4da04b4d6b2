#pragma once

#include "profile/formats/gecko/content.h"
#include "profile/model/builder.h"

namespace stackwire::gecko {

/// Turns the rows of one frame table into the model's frames.
class Frames {
 public:
  struct Entry {
    /// This is `nullopt` for `(root)`.
    std::optional<FunctionId> id;
    /// Whether it is an address for which no name was found.
    bool unnamed = false;
    /// The executing line, or 0.
    std::uint32_t line = 0;
    /// This is `nullopt` if the frame has no category, and so inherits its caller's.
    std::optional<bool> idle;
  };

  Frames(const ProcessContent& process, const StackTables& tables, const ReadOptions& options,
         ProfileBuilder& builder);

  /// Returns `nullopt` if the row, or a row that it refers to, is missing.
  std::optional<Entry> at(std::size_t row, bool innermost);

 private:
  /// What a row says, in either format.
  struct Described {
    FunctionView frame;
    std::optional<std::uint64_t> address;
    const Library* library = nullptr;
    /// The executing line, if it is not the one in the frame's own row.
    std::optional<std::int32_t> line;
  };

  [[nodiscard]] std::optional<std::string_view> string(std::size_t index) const;
  [[nodiscard]] std::optional<Described> describe_raw(std::size_t row, bool innermost) const;
  [[nodiscard]] std::optional<Described> describe_processed(std::size_t row) const;
  void use_original_place(std::size_t row, Described& described) const;
  std::optional<Entry> make(std::size_t row, bool innermost);

  const ProcessContent& process_;
  const StackTables& tables_;
  const std::vector<std::string_view>& strings_;
  const std::vector<Library>& libraries_;
  const ReadOptions& options_;
  ProfileBuilder& builder_;
  std::map<std::uint64_t, const Library*> libraries_by_end_;
  /// Each row has two entries: one as a caller, and one as the innermost frame.
  std::vector<std::optional<Entry>> made_;
};

}  // namespace stackwire::gecko
