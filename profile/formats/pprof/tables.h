#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <memory>

#include "profile/formats/pprof/message.h"
#include "profile/model/builder.h"

namespace re2 {
class RE2;
}

namespace stackwire::pprof {

/// The fields of a pprof file, sorted by kind. They may come in any order, and refer to each other.
struct Tables {
  template <class T>
  using ById = boost::unordered_flat_map<std::uint64_t, T>;

  /// Takes one field of the `Profile` message.
  void add(Field field, std::string_view bytes);
  void add(Field field, std::uint64_t number);

  /// Empty for an index that the table does not have.
  [[nodiscard]] std::string_view string(std::uint64_t index) const {
    return index < strings.size() ? strings[index] : "";
  }

  std::vector<std::string_view> strings, samples;
  std::vector<Message> sample_types, mappings;
  ById<Message> locations, functions;
  Message period_type{""};
  std::vector<std::uint64_t> comments;
  /// The fields that are a single number, by field.
  std::array<std::uint64_t, profile::kDefaultSampleType + 1> numbers{};
};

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
