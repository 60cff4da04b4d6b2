#include "profile/native/symbols/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <fmt/format.h>
#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <filesystem>
#include <set>
#include <string_view>
#include <utility>

#include "profile/native/symbols/demangle.h"

namespace stackwire::native {
namespace {

/// Stops a walk along references that lead in a circle.
constexpr int kMaxReferences = 16;

/// Finds the value whose address ranges hold an address.
template <class Value>
class RangeIndex {
 public:
  void add_ranges_of(Dwarf_Die& die, const Value& value) {
    Dwarf_Addr base = 0;
    Range range{.value = value};
    for (ptrdiff_t next = 0;
         (next = dwarf_ranges(&die, next, &base, &range.start, &range.end)) > 0;) {
      // A linker that drops a function leaves its range at address 0, or at 1 in `.debug_ranges`.
      if (range.start > 1 && range.start < range.end) ranges_.push_back(range);
    }
  }
  void sort() { std::ranges::stable_sort(ranges_, {}, &Range::start); }

  [[nodiscard]] const Value* find(Dwarf_Addr address) const {
    const auto after = std::ranges::upper_bound(ranges_, address, {}, &Range::start);
    if (after == ranges_.begin() || address >= std::prev(after)->end) return nullptr;
    return &std::prev(after)->value;
  }

 private:
  struct Range {
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    Value value;
  };
  std::vector<Range> ranges_;
};

void for_each_child(Dwarf_Die parent, const auto& visit) {
  Dwarf_Die child;
  for (int status = dwarf_child(&parent, &child); status == 0;
       status = dwarf_siblingof(&child, &child)) {
    visit(child);
  }
}

const char* text_of(Dwarf_Die& die, unsigned attribute) {
  Dwarf_Attribute found;
  return dwarf_formstring(dwarf_attr_integrate(&die, attribute, &found));
}

int number_of(Dwarf_Die& die, unsigned attribute) {
  Dwarf_Attribute found;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr_integrate(&die, attribute, &found), &number);
  return static_cast<int>(std::min<Dwarf_Word>(number, INT_MAX));
}

bool is_call_operator(Dwarf_Die& function) {
  const char* name = dwarf_diename(&function);
  return name != nullptr && std::string_view(name).starts_with("operator()");
}

/// The inlined call, directly inside `function` or its blocks, that holds the address.
std::optional<Dwarf_Die> inlined_call_at(Dwarf_Die function, Dwarf_Addr address) {
  std::optional<Dwarf_Die> call;
  for (std::vector<Dwarf_Die> scopes = {function}; !scopes.empty() && !call;) {
    const Dwarf_Die scope = scopes.back();
    scopes.pop_back();
    for_each_child(scope, [&](Dwarf_Die& child) {
      const int tag = dwarf_tag(&child);
      if (tag == DW_TAG_inlined_subroutine && !call && dwarf_haspc(&child, address) == 1)
        call = child;
      // GCC's blocks do not always cover the calls inside them.
      if (tag == DW_TAG_lexical_block) scopes.push_back(child);
    });
  }
  return call;
}

}  // namespace

class DebugInfo::Index {
 public:
  Index(Dwarf* dwarf, FileImage& file, int pid, const FileAccess& files)
      : file_(file), pid_(pid), files_(files) {
    Dwarf_Die die;
    std::uint8_t type = 0;
    for (Dwarf_CU* unit = nullptr;
         dwarf_get_units(dwarf, unit, &unit, nullptr, &type, &die, nullptr) == 0;) {
      if (type != DW_UT_compile && type != DW_UT_skeleton) continue;
      unit_ranges_.add_ranges_of(die, &units_.emplace_back(Unit{die, die, type == DW_UT_skeleton}));
    }
    unit_ranges_.sort();
  }

  std::vector<SourceFunction> functions_at(Dwarf_Addr address, bool with_inlines) {
    Unit* const* found = unit_ranges_.find(address);
    if (found == nullptr) return {};
    Unit& unit = **found;
    if (!std::exchange(unit.is_read, true)) read_unit(unit);
    const Dwarf_Die* outermost = unit.functions.find(address);
    if (outermost == nullptr) return {};

    std::vector<SourceFunction> functions;
    for (std::optional<Dwarf_Die> die = *outermost; die;) {
      SourceFunction& function = functions.emplace_back(declaration_of(*die));
      die = inlined_call_at(*die, address);
      if (die) {
        if (file_of(*die, DW_AT_call_file) == function.file) {
          function.line = number_of(*die, DW_AT_call_line);
        }
        if (!with_inlines) break;
      } else if (Dwarf_Line* line = dwarf_getsrc_die(&unit.with_lines, address)) {
        if (absolute(dwarf_linesrc(line, nullptr, nullptr), unit.with_lines) == function.file) {
          dwarf_lineno(line, &function.line);
        }
      }
    }
    return functions;
  }

  [[nodiscard]] std::size_t bytes_held() const {
    constexpr std::size_t kUnitBytes = 512;
    constexpr std::size_t kEntryBytes = 64;
    constexpr std::size_t kDeclarationBytes = 256;
    return units_.size() * kUnitBytes + (scope_of_.size() + lines_read_) * kEntryBytes +
           declarations_.size() * kDeclarationBytes + split_file_bytes_;
  }

 private:
  struct Unit {
    /// `with_lines` and `with_functions` are the same entry, unless the functions are split off
    /// into a .dwo file.
    Dwarf_Die with_lines;
    Dwarf_Die with_functions;
    bool is_skeleton = false;
    bool is_read = false;
    RangeIndex<Dwarf_Die> functions;
  };

  /// Whether libdw may try the two places in which it looks for a unit's .dwo file.
  bool may_open_split_file(Dwarf_Die skeleton) const {
    const char* name = text_of(skeleton, DW_AT_dwo_name);
    if (name == nullptr) name = text_of(skeleton, DW_AT_GNU_dwo_name);
    if (name == nullptr) return true;
    const char* folder = text_of(skeleton, DW_AT_comp_dir);
    return files_.may_open(pid_, file_, name) &&
           (folder == nullptr ||
            files_.may_open(pid_, file_, std::filesystem::path(folder) / name));
  }

  /// With -gsplit-dwarf, a unit's functions are in a .dwo file, which libdw opens and maps by
  /// itself: https://gcc.gnu.org/wiki/DebugFission. The next build would rewrite it under libdw.
  void open_split_file(Unit& unit) {
    Dwarf_Die split;
    if (!unit.is_skeleton || !may_open_split_file(unit.with_lines) ||
        dwarf_cu_info(unit.with_lines.cu, nullptr, nullptr, nullptr, &split, nullptr, nullptr,
                      nullptr) != 0 ||
        split.addr == nullptr) {
      return;
    }
    Dwarf* dwarf = dwarf_cu_getdwarf(split.cu);
    dwarf_setalt(dwarf, dwarf);  // This keeps libdw from opening a dwz file by itself.
    std::size_t size = 0;
    const char* mapping = elf_rawfile(dwarf_getelf(dwarf), &size);
    const bool is_new = mapping != nullptr && !split_files_.contains(mapping);
    // A link may have been swapped since the paths were checked.
    if (is_new && !files_.may_read_mapping(pid_, {mapping, size})) return;
    unit.with_functions = split;
    if (!is_new) return;
    split_files_.insert(mapping);
    files_.copy_over_mapping({mapping, size});
    split_file_bytes_ += size;
  }

  /// One pass finds the unit's functions, and the scope that each is declared in.
  void read_unit(Unit& unit) {
    open_split_file(unit);
    Dwarf_Lines* lines = nullptr;
    if (std::size_t count = 0; dwarf_getsrclines(&unit.with_lines, &lines, &count) == 0)
      lines_read_ += count;
    for (std::vector<Dwarf_Die> scopes = {unit.with_functions}; !scopes.empty();) {
      const Dwarf_Die scope = scopes.back();
      scopes.pop_back();
      for_each_child(scope, [&](Dwarf_Die& child) {
        const int tag = dwarf_tag(&child);
        const bool is_function = tag == DW_TAG_subprogram;
        if (!is_function && tag != DW_TAG_namespace && tag != DW_TAG_class_type &&
            tag != DW_TAG_structure_type && tag != DW_TAG_union_type && tag != DW_TAG_module &&
            tag != DW_TAG_lexical_block) {
          return;
        }
        const bool declaration = dwarf_hasattr(&child, DW_AT_declaration) != 0;
        if (is_function && !declaration) unit.functions.add_ranges_of(child, child);
        if (!is_function || !declaration) scopes.push_back(child);
        const bool names_itself = is_function && dwarf_hasattr(&child, DW_AT_linkage_name) != 0 &&
                                  !is_call_operator(child);
        if (scope.addr != unit.with_functions.addr && !names_itself) scope_of_[child.addr] = scope;
      });
    }
    unit.functions.sort();
  }

  /// The type of the lambda whose body `function` is, if it is one.
  std::optional<Dwarf_Die> closure_of(Dwarf_Die function) const {
    if (!is_call_operator(function)) return std::nullopt;
    Dwarf_Attribute link;
    for (int step = 0;
         step < kMaxReferences && (dwarf_attr(&function, DW_AT_abstract_origin, &link) != nullptr ||
                                   dwarf_attr(&function, DW_AT_specification, &link) != nullptr);
         ++step) {
      dwarf_formref_die(&link, &function);
    }
    const auto scope = scope_of_.find(function.addr);
    if (scope == scope_of_.end()) return std::nullopt;
    Dwarf_Die type = scope->second;
    const char* name = dwarf_diename(&type);
    return name == nullptr || std::string_view(name).starts_with("<lambda") ? std::optional(type)
                                                                            : std::nullopt;
  }

  /// Returns "{lambda:LINE}", with the column too if the line has another lambda.
  std::string lambda_name(Dwarf_Die function, Dwarf_Die closure) const {
    int line = number_of(closure, DW_AT_decl_line);
    if (line == 0) line = number_of(function, DW_AT_decl_line);
    int on_line = 0;
    if (const auto scope = scope_of_.find(closure.addr); scope != scope_of_.end()) {
      for_each_child(scope->second, [&](Dwarf_Die& other) {
        if (dwarf_tag(&other) == dwarf_tag(&closure) && number_of(other, DW_AT_decl_line) == line)
          ++on_line;
      });
    }
    const int column = number_of(closure, DW_AT_decl_column);
    return on_line > 1 && column > 0 ? fmt::format("{{lambda:{}:{}}}", line, column)
                                     : fmt::format("{{lambda:{}}}", line);
  }

  /// GCC gives no linkage name to a static function or a lambda, so such a name is put together
  /// from the scopes around it.
  std::string qualified_name(Dwarf_Die die) const {
    std::string name;
    for (int step = 0; step < kMaxReferences; ++step) {
      if (const std::optional<Dwarf_Die> closure = closure_of(die)) {
        name.insert(0, "::" + lambda_name(die, *closure));
        const auto scope = scope_of_.find(closure->addr);
        if (scope == scope_of_.end()) break;
        die = scope->second;
        continue;
      }
      const char* linkage = text_of(die, DW_AT_linkage_name);
      if (linkage == nullptr) linkage = text_of(die, DW_AT_MIPS_linkage_name);
      if (linkage != nullptr && linkage[0] == '_' && (linkage[1] == 'Z' || linkage[1] == 'R')) {
        return demangle(linkage) + name;
      }
      Dwarf_Attribute link;
      if (dwarf_attr(&die, DW_AT_abstract_origin, &link) != nullptr ||
          dwarf_attr(&die, DW_AT_specification, &link) != nullptr) {
        if (dwarf_formref_die(&link, &die) != nullptr) continue;
      }
      const int tag = dwarf_tag(&die);
      if (const char* own = dwarf_diename(&die); tag != DW_TAG_lexical_block) {
        const char* unnamed = tag == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed}";
        name.insert(0, own != nullptr ? own : unnamed).insert(0, "::");
      }
      const auto scope = scope_of_.find(die.addr);
      if (scope == scope_of_.end()) break;
      die = scope->second;
    }
    return name.erase(0, 2);
  }

  const std::string& absolute(const char* path, Dwarf_Die& unit) {
    const auto [entry, added] = paths_.try_emplace(path);
    if (added) {
      const char* folder = text_of(unit, DW_AT_comp_dir);
      // With -fdebug-prefix-map the folder can be relative. libdw has then put it in front of some
      // paths already, and it must not be added twice.
      std::filesystem::path whole = folder != nullptr && folder[0] == '/' ? folder : "";
      entry->second =
          &path_texts_.emplace_back(path == nullptr ? "" : (whole / path).lexically_normal());
    }
    return *entry->second;
  }

  /// This replaces libdw's dwarf_decl_file, which treats file 0 as missing. In DWARF 5, file 0 is
  /// the unit's own source file (section 6.2.4 of https://dwarfstd.org/doc/DWARF5.pdf).
  std::string file_of(Dwarf_Die& die, unsigned attribute) {
    Dwarf_Attribute found;
    Dwarf_Word index = 0;
    Dwarf_Die unit;
    Dwarf_Half version = 0;
    Dwarf_Files* files = nullptr;
    if (dwarf_formudata(dwarf_attr_integrate(&die, attribute, &found), &index) != 0 ||
        dwarf_cu_die(found.cu, &unit, &version, nullptr, nullptr, nullptr, nullptr, nullptr) ==
            nullptr ||
        (index == 0 && version < 5) || dwarf_getsrcfiles(&unit, &files, nullptr) != 0) {
      return {};
    }
    return absolute(dwarf_filesrc(files, index, nullptr, nullptr), unit);
  }

  /// GCC gives the body of a coroutine no file or line, so those of its first instruction are used.
  void place_at_entry(Dwarf_Die die, SourceFunction& function) {
    Dwarf_Die unit;
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    if (dwarf_ranges(&die, 0, &base, &start, &end) <= 0 ||
        dwarf_diecu(&die, &unit, nullptr, nullptr) == nullptr)
      return;
    Dwarf_Line* line = dwarf_getsrc_die(&unit, start);
    const char* file = line == nullptr ? nullptr : dwarf_linesrc(line, nullptr, nullptr);
    if (file == nullptr) return;
    function.file = absolute(file, unit);
    dwarf_lineno(line, &function.first_line);
  }

  const SourceFunction& declaration_of(Dwarf_Die die) {
    const Dwarf_Die with_code = die;
    // All inlined copies of a function refer to one entry.
    Dwarf_Attribute origin;
    if (dwarf_tag(&die) == DW_TAG_inlined_subroutine) {
      dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &origin), &die);
    }
    const auto [entry, added] = declarations_.try_emplace(die.addr);
    if (added) {
      // GCC puts the file and line of a lambda on its type, and not on its body.
      Dwarf_Die placed = number_of(die, DW_AT_decl_line) == 0 ? closure_of(die).value_or(die) : die;
      entry->second = {qualified_name(die), file_of(placed, DW_AT_decl_file),
                       number_of(placed, DW_AT_decl_line)};
      if (entry->second.first_line == 0) place_at_entry(with_code, entry->second);
    }
    return entry->second;
  }

  FileImage& file_;
  int pid_;
  const FileAccess& files_;
  std::set<const char*> split_files_;
  std::size_t split_file_bytes_ = 0;
  std::size_t lines_read_ = 0;
  std::deque<Unit> units_;
  RangeIndex<Unit*> unit_ranges_;
  boost::unordered_flat_map<const void*, Dwarf_Die> scope_of_;
  boost::unordered_flat_map<const void*, SourceFunction> declarations_;
  boost::unordered_flat_map<const void*, const std::string*> paths_;
  std::deque<std::string> path_texts_;
};

DebugInfo::DebugInfo(Dwarf* dwarf, FileImage& file, int pid, const FileAccess& files)
    : index_(std::make_unique<Index>(dwarf, file, pid, files)) {}

DebugInfo::~DebugInfo() = default;

std::vector<SourceFunction> DebugInfo::functions_at(LinkAddress address, bool with_inlines) {
  return index_->functions_at(raw(address), with_inlines);
}

std::size_t DebugInfo::bytes_held() const { return index_->bytes_held(); }

}  // namespace stackwire::native
