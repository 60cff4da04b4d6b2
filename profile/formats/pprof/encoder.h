#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <span>
#include <utility>

#include "profile/formats/pprof/fields.h"
#include "profile/model/profile.h"

namespace stackwire::pprof {

/// Writes the fields of one `Profile` message.
///
/// Protobuf lets the entries of all tables come in any order, so each is written when it is first
/// needed. Their ids then run 1, 2, 3 in the order of the file, which Parca demands.
class Encoder {
 public:
  explicit Encoder(const Profile& profile);

  [[nodiscard]] std::size_t size() const { return output_.size(); }
  std::string take() { return std::exchange(output_, {}); }

  void add_number(Field field, std::int64_t number);
  void add_string(Field field, std::string_view text);
  void add_value_type(Field field, std::string_view type, std::string_view unit);
  /// Encodes a `Label` field of a `Sample`, to be passed to `add_sample`.
  std::string label_field(const Label& label);
  void add_sample(StackId stack, std::span<const std::int64_t> values,
                  std::string_view label_fields);

 private:
  /// pprof has one location for all the calls that were inlined at an address.
  struct Step {
    std::uint32_t location_id = 0;
    /// The stack of the caller of the function that the calls were inlined into.
    StackId rest = StackId::idle;
  };

  void add_bytes(Field field, const std::string& bytes);
  std::uint64_t string(std::string_view text);
  std::uint64_t add_mapping(const CodeMapping& binary);
  std::uint64_t mapping_id(const Location& place);
  std::uint64_t function_id(FunctionId id);
  [[nodiscard]] bool is_unnamed(const Location& place) const;
  std::uint32_t location_id(const std::vector<LocationId>& innermost_first);
  const Step& step_from(StackId stack);

  const Profile& profile_;
  std::string output_;
  std::uint64_t mappings_written_ = 0, functions_written_ = 0;
  boost::unordered_flat_map<std::string, std::uint64_t> strings_, library_mappings_;
  boost::unordered_flat_map<std::vector<LocationId>, std::uint32_t> location_ids_;
  /// These are indexed by the model's ids. An entry is 0 until it has been written.
  std::vector<std::uint64_t> function_ids_;
  std::vector<Step> steps_;
};

}  // namespace stackwire::pprof
