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

  /// The stack of a sample. Nothing if the row, or one that it leads to, is broken.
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
