#include "profile/model/own_code.h"

#include <algorithm>
#include <array>

namespace stackwire {
namespace {

constexpr auto kSystemNames = std::to_array<std::string_view>(
    {"std::", "__gthread", "__gnu_cxx::", "core::", "runtime.", "sync.", "__pthread", "java.",
     "javax.", "jdk.", "sun.", "com.sun.", "kotlin.", "scala."});
constexpr auto kSystemLibraries = std::to_array<std::string_view>(
    {"libc.so", "libc-2.", "libpthread", "libstdc++", "libc++", "ld-linux", "ld-musl", "[vdso]",
     "libjvm.", "libjli.", "libjava.", "libnio.", "libnet.", "libpython", "libruby", "libphp",
     "libstackwire"});
constexpr auto kSystemSources = std::to_array<std::string_view>(
    {"/usr/include/", "node:", "/node_modules/", "/lib/python3", "/site-packages/", "<frozen ",
     "/pkg/mod/", "/lib/ruby/", "/gems/", "<internal:", "/usr/share/php/"});
constexpr auto kGoStandardPackages = std::to_array<std::string_view>(
    {"archive",  "bufio",   "bytes",  "compress", "container", "context",  "crypto", "database",
     "encoding", "fmt",     "go",     "hash",     "html",      "internal", "io",     "iter",
     "log",      "maps",    "math",   "mime",     "net",       "os",       "path",   "reflect",
     "regexp",   "runtime", "slices", "sort",     "strconv",   "strings",  "sync",   "syscall",
     "testing",  "text",    "time",   "unicode",  "unique",    "vendor"});

bool is_in_go_standard_library(const Function& function) {
  if (!function.url.ends_with(".go") && !function.url.ends_with(".s")) return false;
  // The path of any other package starts with a host's name, as in "net.example/shop.Run".
  const std::string_view name = function.name;
  const std::string_view path = name.substr(0, name.find_first_of("(["));
  const std::size_t slash = path.find('/');
  const std::string_view top = path.substr(0, slash != path.npos ? slash : path.find('.'));
  return std::ranges::count(kGoStandardPackages, top) > 0;
}

/// Whether the function is Go code outside the runtime, which at least shows what kind of work is
/// waiting.
bool is_go_package(const Function& function) {
  return function.url.ends_with(".go") && !function.name.starts_with("runtime.") &&
         !function.name.starts_with("internal/") && !function.name.starts_with("sync.");
}

}  // namespace

bool is_own_code(const Function& function) {
  if (function.kind == FunctionKind::kernel || function.kind == FunctionKind::label) return false;
  // A package's installer writes such a script, which only calls the package.
  if ((function.name == "<module>" || function.name == "<main>") &&
      function.url.find("/bin/") != std::string::npos && !function.url.ends_with(".py") &&
      !function.url.ends_with(".rb"))
    return false;
  const auto is_in = [](const std::string& text) {
    return [&text](std::string_view part) { return text.find(part) != std::string::npos; };
  };
  return std::ranges::none_of(
             kSystemNames,
             [&](std::string_view name) { return function.name.starts_with(name); }) &&
         std::ranges::none_of(kSystemLibraries, is_in(function.library)) &&
         std::ranges::none_of(kSystemSources, is_in(function.url)) && function.library != "java" &&
         !is_in_go_standard_library(function);
}

OwnFrame own_frame(const ProfileData& profile, StackId stack) {
  // The search is bounded so that the work for a wait does not grow with the depth of its stack.
  constexpr int kFramesSearched = 128;
  constexpr int kOwnScript = 6;
  OwnFrame best{stack};
  int best_rank = 0;
  for (int left = kFramesSearched; left > 0 && stack != StackId::idle && best_rank < kOwnScript;
       --left, stack = profile[stack].caller) {
    const Function& function = profile[profile.function_of(stack)];
    const bool is_own = is_own_code(function);
    const int rank =
        (function.kind == FunctionKind::script ? 4 : 0) + (is_own                    ? 2
                                                           : is_go_package(function) ? 1
                                                                                     : 0);
    if (rank <= best_rank) continue;
    best = {stack, is_own};
    best_rank = rank;
  }
  return best;
}

}  // namespace stackwire
