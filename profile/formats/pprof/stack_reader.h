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

  /// Returns `nullopt` if the file lacks one of the locations, or a function of one.
  std::optional<StackId> stack_of(const std::vector<std::uint64_t>& innermost_first);

 private:
  struct Frame {
    LocationId location{};
    bool dropped = false;
  };
  /// The calls at one address, outermost first, as a range of `frames_`.
  struct Calls {
    std::uint32_t first = 0;
    /// This is 0 if the location is missing, or refers to a function that is.
    std::uint32_t count = 0;
  };

  std::unique_ptr<re2::RE2> expression_in(Field field);
  [[nodiscard]] bool is_dropped(std::string_view name) const;
  Calls read_location(const Message& raw);
  Calls calls_at(std::uint64_t id);

  const Tables& tables_;
  ProfileBuilder& builder_;
  std::unique_ptr<re2::RE2> drop_frames_, keep_frames_;
  boost::unordered_flat_map<std::uint64_t, MappingId> mappings_;
  /// Indexed by the rows of `Tables::locations`. An entry is filled when a sample first needs it.
  std::vector<std::optional<Calls>> calls_of_location_;
  std::vector<Frame> frames_;
  /// The locations of the current sample. It is a member so that its memory is reused.
  std::vector<Calls> sample_calls_;
};

}  // namespace stackwire::pprof
