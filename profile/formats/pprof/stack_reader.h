#pragma once

#include <memory>

#include "profile/formats/pprof/tables.h"
#include "profile/model/builder.h"

namespace re2 {
class RE2;
}

namespace stackwire::pprof {

/// Turns the location ids of samples into stacks.
class StackReader {
 public:
  StackReader(const Tables& tables, ProfileBuilder& builder);
  ~StackReader();

  /// Nothing if the file lacks one of the locations, or a function of one.
  std::optional<StackId> stack_of(const std::vector<std::uint64_t>& innermost_first);

 private:
  struct Frame {
    LocationId location{};
    bool dropped = false;
  };
  /// The calls at one address, outermost first.
  using Frames = std::vector<Frame>;

  std::unique_ptr<re2::RE2> expression_in(Field field);
  [[nodiscard]] bool is_dropped(std::string_view name) const;
  std::optional<Frames> read_location(const Message& raw);
  const std::optional<Frames>& frames_at(std::uint64_t id);

  const Tables& tables_;
  ProfileBuilder& builder_;
  std::unique_ptr<re2::RE2> drop_frames_, keep_frames_;
  Tables::ById<MappingId> mappings_;
  Tables::ById<std::optional<Frames>> frames_;
};

}  // namespace stackwire::pprof
