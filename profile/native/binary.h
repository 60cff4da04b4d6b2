#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>

#include "profile/model/builder.h"
#include "profile/native/machine/file_access.h"
#include "profile/native/symbols/debug_info.h"
#include "profile/native/symbols/symbol_table.h"
#include "profile/native/unwind/unwind_tables.h"
#include "profile/native/unwind/unwinder.h"

namespace stackwire::native {

/// What all the binaries of a recording share.
struct SymbolContext {
  SymbolOptions options;
  /// Interns the frames that addresses resolve to. It holds nothing else.
  ProfileBuilder frames{Clock::none};
  /// Each is added once, for the caller to pass on.
  std::vector<std::string> warnings;
};

/// What one address is called.
struct AddressNames {
  /// Of `SymbolContext::frames`: the function, then those inlined into it.
  std::vector<FunctionId> frames;
  /// As `Sample::line`.
  std::uint32_t line = 0;
};

/// Symbols that come with a recording, in place of a file's own.
struct GivenSymbols {
  SymbolTable table;
  /// What to add to a file offset to look it up.
  std::uint64_t bias = 0;
};

/// One executable, library or kernel. Each of its addresses is resolved once, when first asked for.
class Binary {
 public:
  struct Origin {
    std::string path;
    /// A process that mapped it, whose view of the file system finds its debug file.
    int pid = 0;
    bool is_kernel = false;
    /// Shown once, if an address gets no name because there is no file.
    std::string why_missing;
  };

  /// `elf` and `given` may each be null.
  Binary(SymbolContext& context, Origin origin, std::unique_ptr<ElfFile> elf,
         std::shared_ptr<const GivenSymbols> given);

  /// The references last as long as the binary.
  const UnwindInfo& unwind_info(FileOffset offset);
  const AddressNames& names(FileOffset offset);

  /// The demangled name of the file's symbol at an address, or empty. It needs the file.
  std::string symbol_at(LinkAddress address);

  [[nodiscard]] bool has_given_symbols() const { return given_ != nullptr; }

 private:
  struct Site {
    std::optional<UnwindInfo> unwind;
    AddressNames names;
  };

  Site& site_at(FileOffset offset);
  ElfFile* debug_file();
  void load_symbols();
  std::string name_of(const Symbol* symbol);
  DebugInfo* debug_info();
  std::string stand_in_name(FileOffset offset, std::optional<LinkAddress> address);
  AddressNames resolve(FileOffset offset);

  SymbolContext& context_;
  Origin origin_;
  std::string library_;
  std::unique_ptr<ElfFile> elf_;
  std::shared_ptr<const GivenSymbols> given_;
  std::optional<std::unique_ptr<ElfFile>> debug_file_;
  std::optional<UnwindTables> tables_;
  std::optional<SymbolTable> symbols_;
  std::deque<std::string> plt_names_;
  std::optional<std::unique_ptr<DebugInfo>> debug_info_;
  boost::unordered_flat_map<const Symbol*, std::string> demangled_;
  std::deque<Site> sites_;
  boost::unordered_flat_map<FileOffset, Site*> site_index_;
};

}  // namespace stackwire::native
