#pragma once

#include "profile/native/resolve/address_space.h"
#include "profile/native/splice/splicer.h"

namespace stackwire::native {

/// The code of a process, with what a splicer knows of the parts that have no file.
class CodeWithRuntime final : public MachineCode {
 public:
  CodeWithRuntime(AddressSpace& memory, Splicer* splicer) : memory_(memory), splicer_(splicer) {}

  const UnwindInfo* unwind_info(ProcessAddress address) override {
    const Mapping* mapping = memory_.find(address);
    const bool has_file = mapping != nullptr && mapping->binary != nullptr;
    const UnwindInfo* known = has_file ? nullptr : splicer_->unwind_info(address);
    return known != nullptr ? known : memory_.unwind_info(address);
  }

  const Function* function_at(ProcessAddress address) override {
    const Mapping* mapping = memory_.find(address);
    if (mapping == nullptr || mapping->binary == nullptr) return nullptr;
    return mapping->binary->names(mapping->offset_of(address)).frames.front().function;
  }

  bool has_unwind_table(ProcessAddress address) override {
    const UnwindInfo* info = memory_.unwind_info(address);
    return info != nullptr && info->rule.kind != UnwindRule::Kind::none;
  }

 private:
  AddressSpace& memory_;
  Splicer* splicer_;
};

}  // namespace stackwire::native
