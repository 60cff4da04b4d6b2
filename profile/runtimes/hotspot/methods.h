#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <functional>
#include <memory>
#include <vector>

#include "profile/runtimes/hotspot/layout.h"
#include "profile/runtimes/hotspot/read_log.h"
#include "profile/runtimes/jit/script_frames.h"

namespace stackwire::runtimes::hotspot {

struct JavaMethod {
  struct LineStart {
    std::uint32_t bytecode_index = 0;
    std::uint32_t line = 0;
  };

  std::shared_ptr<const Function> function;
  native::AddressRange bytecode;
  /// The lines are in the order of the bytecode.
  std::vector<LineStart> lines;

  /// Returns a call with the line of the instruction at this index, or with no line if the index is
  /// out of range.
  [[nodiscard]] JitCall call_at(std::uint64_t bytecode_index) const;
};

/// Names HotSpot's `Method` objects. They do not move, but are freed when their class is unloaded.
/// A later class may then have its methods and even its symbols at the same addresses.
class JavaMethods {
 public:
  using LocateSource = std::function<std::string(const std::string& path)>;

  JavaMethods(const JvmLayout& layout, const native::ProcessMemory& memory,
              LocateSource locate_source)
      : layout_(layout), memory_(memory), locate_source_(std::move(locate_source)) {}

  /// Returns null if no method lies there. One that was last seen in an earlier `epoch` is checked
  /// again.
  std::shared_ptr<const JavaMethod> at(std::uint64_t address, std::uint64_t epoch);

 private:
  struct KnownMethod {
    std::shared_ptr<const JavaMethod> method;
    Fingerprint fingerprint;
    std::uint64_t epoch = 0;
  };

  [[nodiscard]] std::shared_ptr<const JavaMethod> read_method(std::uint64_t address,
                                                              const ReadLog& log) const;

  const JvmLayout& layout_;
  const native::ProcessMemory& memory_;
  LocateSource locate_source_;
  boost::unordered_flat_map<std::uint64_t, KnownMethod> known_;
};

}  // namespace stackwire::runtimes::hotspot
