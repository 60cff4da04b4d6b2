#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <vector>

#include "profile/formats/perf/script_entries.h"
#include "profile/model/builder.h"

namespace stackwire::perf {

/// Turns the frames that `perf script` printed into stacks. The text must outlive it.
class ScriptStacks {
 public:
  ScriptStacks(ProfileBuilder& builder, bool with_inlines)
      : builder_(builder), with_inlines_(with_inlines) {}

  /// A chain of exactly this many frames was truncated by the kernel.
  void set_max_chain_length(std::size_t frames) { max_chain_length_ = frames; }
  /// Keeps the lines of the user frames that `--no-merge-callchains` printed separately.
  void add_deferred(std::uint64_t cookie, std::string_view lines) { deferred_[cookie] = lines; }

  /// With `is_cut`, the stack is put under `(truncated)`.
  StackId stack_of(const ScriptEntry& sample, bool is_cut);
  /// Whether the last frame of `sample` is the outermost one of a stack that was made before.
  bool ends_in_known_root(const ScriptEntry& sample);

 private:
  using FrameName = std::pair<std::string_view, std::string_view>;

  void read_frames(const ScriptEntry& sample);
  void append_frames(std::string_view lines);
  FunctionId function_of(const ScriptFrame& frame);

  ProfileBuilder& builder_;
  bool with_inlines_;
  std::size_t max_chain_length_ = 127;
  boost::unordered_flat_map<std::uint64_t, std::string_view> deferred_;
  /// By symbol and file.
  boost::unordered_flat_map<FrameName, FunctionId> functions_;
  boost::unordered_flat_set<FrameName> roots_;
  /// Innermost first.
  std::vector<ScriptFrame> chain_;
};

}  // namespace stackwire::perf
