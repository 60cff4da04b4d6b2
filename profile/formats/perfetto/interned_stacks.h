#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "profile/formats/perfetto/packets.h"
#include "profile/model/function_stacks.h"

namespace stackwire::perfetto {

/// Writes each call stack, frame and name once, before the first sample or slice that has it.
class InternedStacks {
 public:
  InternedStacks(const Profile& profile, Packets& packets)
      : profile_(profile),
        packets_(packets),
        merged_(profile),
        has_stack_(profile.stacks.size()),
        has_frame_(profile.functions.size()),
        slice_ids_(profile.functions.size()) {}

  /// How a slice refers to its function. An id of 0 is none.
  struct SliceIds {
    std::uint64_t name = 0;
    std::uint64_t category = 0;
    std::uint64_t source_location = 0;
  };

  std::uint64_t id_of(StackId stack);
  const SliceIds& slice_ids(FunctionId id);
  std::uint64_t event_name_id(std::string_view name) {
    return text_id(field::interned::kEventNames, name);
  }
  [[nodiscard]] const FunctionStacks& function_stacks() const { return merged_; }

 private:
  std::uint64_t frame_of(FunctionId id);
  std::uint64_t text_id(std::uint32_t table, std::string_view text);

  const Profile& profile_;
  Packets& packets_;
  FunctionStacks merged_;
  std::vector<bool> has_stack_, has_frame_;
  std::vector<SliceIds> slice_ids_;
  std::map<std::pair<std::uint32_t, std::string>, std::uint64_t> text_ids_;
};

}  // namespace stackwire::perfetto
