#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "profile/formats/perfetto/packets.h"
#include "profile/model/function_stacks.h"

namespace stackwire::perfetto {

/// Writes each call stack, and each of its frames and names, before the first sample that has it.
class InternedStacks {
 public:
  InternedStacks(const Profile& profile, Packets& packets)
      : profile_(profile),
        packets_(packets),
        merged_(profile),
        has_stack_(profile.stacks.size()),
        has_frame_(profile.functions.size()) {}

  std::uint64_t id_of(StackId stack);

 private:
  std::uint64_t frame_of(FunctionId id);
  std::uint64_t text_id(std::uint32_t table, std::string_view text);

  const Profile& profile_;
  Packets& packets_;
  FunctionStacks merged_;
  std::vector<bool> has_stack_, has_frame_;
  std::map<std::pair<std::uint32_t, std::string>, std::uint64_t> text_ids_;
};

}  // namespace stackwire::perfetto
