#pragma once

#include "profile/formats/gecko/frames.h"

namespace stackwire::gecko {

/// Turns the rows of one stack table into the model's stacks.
class Stacks {
 public:
  struct Entry {
    StackId stack = StackId::idle;

    bool idle = false;
  };

  Stacks(const ProcessContent& process, const StackTables& tables, const ReadOptions& options,
         ProfileBuilder& builder);

  /// Returns the stack of a sample, or `nullopt` if the row or one of its callers is invalid.
  std::optional<Entry> sampled(std::size_t row);

 private:
  std::optional<Entry> make(std::size_t row, bool innermost);

  ProfileBuilder& builder_;
  Frames frames_;
  const Cells& frame_;
  const Cells& prefix_;
  const Cells& prefix_offset_;
  std::vector<std::optional<Entry>> callers_;
};

}  // namespace stackwire::gecko
