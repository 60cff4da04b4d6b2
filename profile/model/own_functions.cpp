/// Classifies the functions of a whole profile as own code or not. The profile shows more than a
/// single function does: where the binaries are, which is a runtime, and which Java packages have
/// source files.
#include <algorithm>
#include <array>
#include <set>

#include "profile/base/scanning.h"
#include "profile/base/text.h"
#include "profile/base/url.h"
#include "profile/model/own_code.h"

namespace stackwire {
namespace {

constexpr auto kPackageFolders = std::to_array<std::string_view>(
    {"/node_modules/", "/site-packages/", "/dist-packages/", "/vendor/", "/gems/", "/pkg/mod/",
     "/.cargo/registry/", "/.cargo/git/", "/.pub-cache/", "/.m2/", "/_deps/", "/lib/ruby/",
     "/usr/share/nodejs/", "/usr/share/php/", "/include/c++/", "/rustc/"});
constexpr auto kRuntimeSources = std::to_array<std::string_view>(
    {"dart:", "org-dartlang-sdk:", "ext:", "resource:", "chrome:", "self-hosted", "<internal:",
     "<string>", "<__array_function__", "native ", "package:flutter/", "file:///usr/lib/gcc/"});
constexpr auto kLibraryFolders =
    std::to_array<std::string_view>({"/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/",
                                     "/usr/local/lib/", "/nix/store/", "/system/", "/apex/"});
constexpr auto kRuntimePrograms = std::to_array<std::string_view>(
    {"python", "pypy", "node", "nodejs", "deno", "bun", "java", "ruby", "php", "php-fpm", "perl",
     "dart", "dartvm", "dartaotruntime", "dotnet", "uwsgi-core", "sh", "dash", "bash"});
constexpr auto kJavaDependencies =
    std::to_array<std::string_view>({"org.apache.",     "org.springframework.",
                                     "org.eclipse.",    "org.codehaus.",
                                     "org.gradle.",     "org.hibernate.",
                                     "org.junit.",      "junit.",
                                     "org.slf4j.",      "org.jboss.",
                                     "org.postgresql.", "org.objectweb.",
                                     "ch.qos.",         "com.google.",
                                     "com.fasterxml.",  "com.zaxxer.",
                                     "com.mysql.",      "io.netty.",
                                     "io.grpc.",        "io.vertx.",
                                     "jakarta.",        "kotlinx.",
                                     "reactor.",        "okhttp3."});

bool starts_with_any(std::string_view text, std::span<const std::string_view> starts) {
  return std::ranges::any_of(starts, [&](auto start) { return text.starts_with(start); });
}

bool is_in_package_folder(std::string_view path) {
  return std::ranges::any_of(kPackageFolders,
                             [&](auto folder) { return path.find(folder) != path.npos; });
}

/// Whether the binary is an interpreter or a virtual machine, of any version, as `python3.12` is.
bool is_runtime_program(std::string_view path) {
  std::string_view name = file_name(path);
  if (name.starts_with("python3")) return true;
  name = name.substr(0, name.find_last_not_of("0123456789.") + 1);
  return std::ranges::count(kRuntimePrograms, name) > 0;
}

bool is_jvm_source(std::string_view url) {
  return url.ends_with(".java") || url.ends_with(".kt") || url.ends_with(".scala") ||
         url.ends_with(".groovy");
}

/// "com.shop" for "com.shop.cart.Item.price", and nothing for a class without a package.
std::string_view organization_of(std::string_view method) {
  std::string_view package = method;
  for (int parts = 0; parts < 2; ++parts) {
    const std::size_t dot = package.rfind('.');
    package = package.substr(0, dot == package.npos ? 0 : dot);
  }
  const std::size_t first = package.find('.');
  return first == package.npos ? package : package.substr(0, package.find('.', first + 1));
}

/// Whether `path` is under `folder`, and not among the packages that are installed below it. A
/// relative folder may lie anywhere in the path.
bool is_own_under(const std::string& path, std::string_view folder) {
  const std::string whole = (path.starts_with('/') ? "" : "/") + path + '/';
  while (take_suffix(folder, "/")) {
  }
  const bool is_absolute = folder.empty() || folder.starts_with('/');
  const std::string part = (is_absolute ? "" : "/") + std::string(folder) + '/';
  const std::size_t at = whole.find(part);
  return at != whole.npos && (at == 0 || !is_absolute) &&
         !is_in_package_folder(std::string_view(whole).substr(at + part.size() - 1));
}

class OwnCodeGuess {
 public:
  explicit OwnCodeGuess(const ProfileData& profile) {
    for (const CodeMapping& mapping : profile.mappings) {
      const std::size_t bin = mapping.path.rfind("/bin/");
      if (bin != std::string::npos && is_runtime_program(mapping.path))
        runtime_folders_.insert(mapping.path.substr(0, bin) + "/lib/");
    }
    for (const Function& function : profile.functions) {
      has_places_ |= !function.url.empty() || !function.library.empty();
      if (is_jvm_source(function.url) && function.url.starts_with("file:"))
        java_organizations_.insert(organization_of(function.name));
    }
  }

  /// `binary` is empty for a script's function.
  [[nodiscard]] bool is_own(const Function& function, std::string_view binary) const {
    if (!is_own_code(function) || function.kind == FunctionKind::gc) return false;
    // A function without a file is a built-in, unless the profile has only names, as folded stacks
    // do.
    if (function.url.empty() && binary.empty()) return !has_places_;
    if (is_in_package_folder(function.url) || starts_with_any(function.url, kRuntimeSources))
      return false;
    if (!is_jvm_source(function.url))
      return function.kind == FunctionKind::script ? is_own_script(function)
                                                   : is_own_binary(binary);
    // A JVM's class does not say which jar it came from, but only the project's sources are found.
    return java_organizations_.empty()
               ? !starts_with_any(function.name, kJavaDependencies)
               : java_organizations_.contains(organization_of(function.name));
  }

 private:
  /// A runtime's own machine code can be a script's frame too, as a JIT's stubs are.
  [[nodiscard]] static bool is_own_script(const Function& function) {
    return !function.url.empty() || !function.library.starts_with('[');
  }

  [[nodiscard]] bool is_own_binary(std::string_view path) const {
    if (path.starts_with('[') || is_runtime_program(path) || is_in_package_folder(path))
      return false;
    const std::string_view name = file_name(path);
    // An executable can be installed in a library folder, as a compiler's passes are.
    if (name.find(".so") == name.npos) return true;
    return !name.starts_with("libnode.") && !starts_with_any(path, kLibraryFolders) &&
           path.find("/lib/python3") == path.npos &&
           std::ranges::none_of(runtime_folders_, [&](const std::string& folder) {
             return path.starts_with(folder);
           });
  }

  /// Where the runtimes keep their libraries, as in a conda environment or a JDK.
  std::set<std::string> runtime_folders_;
  std::set<std::string_view> java_organizations_;
  bool has_places_ = false;
};

/// A system program, such as a database server, counts as own code if it is all that was recorded.
/// It does not when a script or a build runs it alongside code of their own.
void leave_out_system_tools(std::span<const std::string_view> binaries, std::vector<bool>& is_own) {
  constexpr auto kToolFolders = std::to_array<std::string_view>(
      {"/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/", "/usr/lib/", "/usr/libexec/"});
  std::vector<bool> rest = is_own;
  for (std::size_t i = 0; i < rest.size(); ++i) {
    if (starts_with_any(binaries[i], kToolFolders)) rest[i] = false;
  }
  if (std::ranges::count(rest, true) > 0) is_own = std::move(rest);
}

}  // namespace

std::vector<bool> own_functions(const ProfileData& profile, std::span<const std::string> folders) {
  std::vector<std::string_view> binaries(profile.functions.size());
  for (const Location& location : profile.locations) {
    // A script's frame can have the address of its interpreter's code.
    if (location.mapping != MappingId::none &&
        profile[location.function].kind != FunctionKind::script)
      binaries[index_of(location.function)] = profile[location.mapping].path;
  }
  const OwnCodeGuess guess(profile);
  std::vector<bool> is_own(profile.functions.size());
  for (std::size_t i = 0; i < is_own.size(); ++i) {
    const Function& function = profile.functions[i];
    const std::string_view binary = binaries[i].empty() ? function.library : binaries[i];
    if (folders.empty()) {
      is_own[i] = guess.is_own(function, binary);
      continue;
    }
    const std::string path = function.url.empty()
                                 ? std::string(binary)
                                 : path_of_file_url(function.url).value_or(function.url);
    is_own[i] = !path.empty() && std::ranges::any_of(folders, [&](const std::string& folder) {
      return is_own_under(path, folder);
    });
  }
  if (folders.empty()) leave_out_system_tools(binaries, is_own);
  return is_own;
}

}  // namespace stackwire
