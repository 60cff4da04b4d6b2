#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <memory>

#include "profile/runtimes/hotspot/methods.h"
#include "profile/runtimes/hotspot/stub_names.h"

namespace stackwire::runtimes::hotspot {

/// One piece of the machine code that the JVM has made: a `CodeBlob` of share/code/codeBlob.hpp.
struct CodeBlob {
  enum class Kind : std::uint8_t {
    method,  ///< A compiled Java method, or the wrapper of a native one.
    interpreter,
    dispatch,  ///< Passes a call on, and has no frame: an adapter, or a stub for virtual calls.
    stub,
  };

  Kind kind = Kind::stub;
  std::string name;
  native::AddressRange range;
  /// Where the prologue starts, and where it has made the frame.
  std::uint64_t entry = 0;
  std::uint64_t frame_complete = 0;
  /// The size includes the return address. It is 0 where frames are linked by the frame pointer
  /// instead.
  std::uint32_t frame_bytes = 0;

  /// Whether it is one of the few blobs that each hold many stubs, intrinsics among them.
  [[nodiscard]] bool has_stub_routines() const { return name.starts_with("StubRoutines"); }
};

/// What runs at one address of the code cache.
struct CodeSite {
  std::shared_ptr<const CodeBlob> blob;
  /// It is empty for the interpreter, whose frames hold their methods, and for code that is not
  /// shown.
  JitCalls calls;

  [[nodiscard]] bool is_interpreter() const { return blob->kind == CodeBlob::Kind::interpreter; }
};

/// Finds code by its address. The JVM frees code and uses its place again, so a blob that was last
/// seen in an earlier `epoch` is checked before it is trusted.
class CodeCache {
 public:
  CodeCache(native::Arch arch, const JvmLayout& layout, const native::ProcessMemory& memory,
            JavaMethods& methods);

  /// Removes the signature that a return address has under `-XX:UseBranchProtection`.
  [[nodiscard]] std::uint64_t address_mask() const { return address_mask_; }
  /// `word` may be signed.
  [[nodiscard]] bool contains(std::uint64_t word) const {
    return (word & address_mask_) >= range_.start && (word & address_mask_) < range_.end;
  }

  /// Returns null if there is no code. For a caller, `address` is one before the return address.
  std::shared_ptr<const CodeSite> site_at(std::uint64_t address, std::uint64_t epoch);

 private:
  struct KnownBlob {
    std::shared_ptr<const CodeBlob> blob;
    std::uint64_t identity = 0;
    std::uint64_t epoch = 0;
    boost::unordered_flat_map<std::uint64_t, std::shared_ptr<const CodeSite>> sites;
    /// The methods that the code has inlined, by their index in the blob. They need no further
    /// check, as the JVM frees the code when it unloads one of them.
    boost::unordered_flat_map<std::uint64_t, std::shared_ptr<const JavaMethod>> methods;
  };

  [[nodiscard]] std::uint64_t field(std::uint64_t object, Field member) const {
    return read_field(memory_, object, member);
  }
  [[nodiscard]] std::uint64_t start_of_blob(std::uint64_t address) const;
  [[nodiscard]] std::uint64_t code_of(std::uint64_t blob) const;
  [[nodiscard]] std::uint64_t debug_info_of(std::uint64_t blob) const;
  [[nodiscard]] std::uint64_t identity_of(const CodeBlob& blob) const;
  [[nodiscard]] std::optional<CodeBlob> read_blob(std::uint64_t address) const;
  [[nodiscard]] std::uint64_t scope_at(std::uint64_t blob, std::uint64_t address) const;
  KnownBlob* blob_at(std::uint64_t address, std::uint64_t epoch);
  JitCalls calls_in_method(KnownBlob& known, std::uint64_t address, std::uint64_t epoch);

  const JvmLayout& layout_;
  const native::ProcessMemory& memory_;
  JavaMethods& methods_;
  StubNames stub_names_{layout_, memory_};
  native::AddressRange range_;
  std::uint64_t address_mask_ = 0;
  std::vector<std::uint64_t> heaps_;
  /// The blobs that have been found, by their end address.
  std::map<std::uint64_t, KnownBlob> blobs_;
  std::size_t site_count_ = 0;
};

}  // namespace stackwire::runtimes::hotspot
