#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>

#include "profile/base/mutex.h"
#include "profile/model/location.h"
#include "profile/native/machine/file_access.h"
#include "profile/native/symbols/debug_info.h"
#include "profile/native/symbols/go_table.h"
#include "profile/native/symbols/symbol_table.h"
#include "profile/native/unwind/unwind_tables.h"
#include "profile/native/unwind/unwinder.h"

namespace stackwire::native {

/// Holds each function once, at an address that stays valid.
class FunctionPool {
 public:
  const Function* intern(const FunctionView& function);
  [[nodiscard]] std::size_t bytes_held() const { return bytes_; }

 private:
  std::deque<Function> functions_;
  boost::unordered_flat_map<FunctionView, const Function*, FunctionHash> index_;
  std::size_t bytes_ = 0;
};

/// What one address is called.
struct AddressNames {
  struct Frame {
    const Function* function = nullptr;
    /// The executing line, or the line of the call. It counts from 1, and 0 is unknown.
    std::uint32_t line = 0;
  };

  /// The function, then those inlined into it.
  std::vector<Frame> frames;
  /// The binary that holds the address, and the offset in its file. Compiled scripts have no file,
  /// and the kernel's addresses are kept out of profiles because they give away its layout.
  const CodeMapping* mapping = nullptr;
  FileOffset offset{};
};

/// Symbols that come with a recording, in place of a file's own.
struct GivenSymbols {
  SymbolTable table;
  /// This is added to a file offset before it is looked up in `table`.
  std::uint64_t bias = 0;
};

/// One executable, library or kernel. Each of its addresses is resolved once, when first asked for.
/// Thread-safe, because the sources of a server share it through the `SymbolStore`.
class Binary {
 public:
  struct Origin {
    std::string path;
    /// A process that mapped it, whose view of the file system finds its debug file.
    int pid = 0;
    bool is_kernel = false;
    /// The warning for when an address gets no name because there is no file.
    std::optional<Diagnostic> why_missing;
    /// The recorded build id. If the file is missing, the profile keeps the id so that names can be
    /// found later.
    std::string build_id;
  };

  /// `elf` and `given` may each be null.
  Binary(const SymbolOptions& options, Origin origin, std::unique_ptr<ElfFile> elf,
         std::shared_ptr<const GivenSymbols> given);

  /// The references last as long as the binary.
  const UnwindInfo& unwind_info(FileOffset offset);
  const AddressNames& names(FileOffset offset);

  /// The demangled name of the symbol at an address, or empty. The `LinkAddress` form requires that
  /// the binary has an ELF file.
  std::string symbol_at(LinkAddress address);
  std::string symbol_at(FileOffset offset);

  /// The name of the binary's file, without the folder.
  [[nodiscard]] const std::string& library() const { return library_; }
  /// The name of the `UnreadRuntime` whose JIT is in this binary, or empty.
  std::string_view unread_jit();
  /// Returns false for a program that is linked dynamically, and so has no code that starts a
  /// thread.
  [[nodiscard]] bool may_hold_c_library() const { return may_hold_c_library_; }

  [[nodiscard]] bool has_given_symbols() const { return given_ != nullptr; }
  /// Why some of the addresses that were asked for lack names or lines, or empty.
  [[nodiscard]] std::optional<Diagnostic> diagnostic() const;

  /// Whether any address has been asked for, so that the binary is worth keeping.
  [[nodiscard]] bool is_resolved() const;
  /// Whether one of its files changed before all that was needed had been read.
  [[nodiscard]] bool is_damaged() const;
  /// An estimate of the memory that this object uses.
  [[nodiscard]] std::size_t bytes_held() const;
  /// Closes the binary's files while no recording uses it.
  void close_files();
  /// Reopens the files. `same` has the content of the binary's ELF file, and process `pid` has
  /// mapped it. Returns false if a debug file has appeared, gone or changed, so that the binary
  /// must be read again.
  bool reopen_files(const ElfFile& same, int pid);

 private:
  [[nodiscard]] std::vector<ElfFile*> open_files() const;
  UnwindTables& tables();
  std::string symbol_name_at(LinkAddress address);
  std::vector<SourceFunction> source_functions_at(LinkAddress address);
  ElfFile* debug_file();
  void load_symbols();
  std::string name_of(const Symbol* symbol);
  ElfFile* file_with_dwarf();
  DebugInfo* debug_info();
  /// Returns null unless the binary is a Go program.
  const GoTable* go_table();
  std::string unsymbolized_name(FileOffset offset, std::optional<LinkAddress> address);
  UnwindInfo find_unwind_info(FileOffset offset);
  AddressNames resolve(FileOffset offset);

  /// The mutex is also held while the files and their tables are loaded and read.
  mutable Mutex mutex_;
  std::shared_ptr<const FileAccess> files_;
  bool with_inlines_;
  Origin origin_;
  std::string library_;
  /// The dwz file is declared before the files whose DWARF refers to it, so that it outlives them.
  std::unique_ptr<ElfFile> alt_debug_file_;
  std::unique_ptr<ElfFile> elf_;
  std::shared_ptr<const GivenSymbols> given_;
  /// Unset until the debug file has been looked for, and null if there is none.
  std::optional<std::unique_ptr<ElfFile>> debug_file_;
  std::unique_ptr<ElfFile> mini_debug_info_;
  std::optional<std::unique_ptr<GoTable>> go_table_;
  std::optional<UnwindTables> tables_;
  std::optional<SymbolTable> symbols_;
  std::deque<std::string> plt_names_;
  std::optional<std::unique_ptr<DebugInfo>> debug_info_;
  boost::unordered_flat_map<const Symbol*, std::string> demangled_;
  CodeMapping mapping_;
  FunctionPool functions_;
  std::optional<std::string_view> unread_jit_;
  bool lacks_names_ = false;
  bool is_go_ = false;
  bool may_hold_c_library_ = false;
  boost::unordered_flat_map<FileOffset, const UnwindInfo*> unwind_index_
      STACKWIRE_GUARDED_BY(mutex_);
  std::deque<UnwindInfo> unwind_infos_ STACKWIRE_GUARDED_BY(mutex_);
  boost::unordered_flat_map<FileOffset, const AddressNames*> names_index_
      STACKWIRE_GUARDED_BY(mutex_);
  std::deque<AddressNames> names_ STACKWIRE_GUARDED_BY(mutex_);
};

}  // namespace stackwire::native
