#include "server/app/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <fmt/format.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <memory>
#include <system_error>

#include "profile/base/url.h"
#include "server/files/lazy_file.h"
#include "server/files/local_sources.h"
#include "server/system/descriptor.h"
#include "server/system/read_file.h"

namespace stackwire::app {
namespace {

/// Loads libdebuginfod on first use. It depends on curl and thirty other libraries, which would
/// slow down the start of every command.
void* debuginfod_library() {
  static void* const library = dlopen("libdebuginfod.so.1", RTLD_LAZY);
  return library;
}

/// Warns the first time that the library is missing.
bool has_debuginfod_library(const Log& log) {
  static std::atomic_flag has_warned;
  if (debuginfod_library() == nullptr && !has_warned.test_and_set())
    log(LogLevel::warning, "DEBUGINFOD_URLS has no effect until libdebuginfod is installed.");
  return debuginfod_library() != nullptr;
}

#define STACKWIRE_DEBUGINFOD(name) \
  reinterpret_cast<decltype(&debuginfod_##name)>(dlsym(debuginfod_library(), "debuginfod_" #name))

int show_download(debuginfod_client* client, long done, long /*all*/) {
  const auto* progress = static_cast<Progress*>(STACKWIRE_DEBUGINFOD(get_user_data)(client));
  (*progress)(fmt::format("{} MiB", done >> 20));
  return 0;
}

/// Downloads a file, and returns its path in the cache. `find` calls one of the library's lookup
/// functions.
std::optional<std::string> download(std::string_view what, const std::string& build_id,
                                    const Frontend& frontend, const auto& find) {
  if (!has_debuginfod_servers() || !has_debuginfod_library(frontend.log)) return std::nullopt;
  const std::unique_ptr<debuginfod_client, decltype(&debuginfod_end)> client(
      STACKWIRE_DEBUGINFOD(begin)(), STACKWIRE_DEBUGINFOD(end));
  if (!client) return std::nullopt;
  Progress progress =
      frontend.start_progress(fmt::format("downloading {} {}", what, build_id.substr(0, 8)));
  STACKWIRE_DEBUGINFOD(set_user_data)(client.get(), &progress);
  STACKWIRE_DEBUGINFOD(set_progressfn)(client.get(), show_download);

  char* path = nullptr;
  const int result =
      find(client.get(), reinterpret_cast<const unsigned char*>(build_id.c_str()), &path);
  if (result >= 0) {
    const Descriptor opened(result);
    return std::unique_ptr<char, decltype(&std::free)>(path, std::free).get();
  }
  if (result != -ENOENT) {
    frontend.log(LogLevel::warning,
                 fmt::format("cannot download the {} {} from debuginfod: {}", what, build_id,
                             std::generic_category().message(-result)));
  }
  return std::nullopt;
}

}  // namespace

bool has_debuginfod_servers() {
  const char* servers = std::getenv("DEBUGINFOD_URLS");
  return servers != nullptr && *servers != '\0';
}

native::FileImages DownloadingFiles::by_build_id(Part part, const std::string& build_id) const {
  native::FileImages found = HostFiles::by_build_id(part, build_id);
  if (!found.empty()) return found;
  const bool is_binary = part == Part::binary;
  const MutexLock lock(mutex_);
  const auto [asked, is_new] = downloads_.try_emplace({part, build_id});
  std::optional<std::string>& path = asked->second;
  if (is_new)
    path =
        download(is_binary ? "binary" : "debug file", build_id, frontend_,
                 [is_binary](debuginfod_client* client, const unsigned char* id, char** copy) {
                   return (is_binary ? STACKWIRE_DEBUGINFOD(find_executable)
                                     : STACKWIRE_DEBUGINFOD(find_debuginfo))(client, id, 0, copy);
                 });
  if (auto file = path ? LazyFile::open(*path, LazyFile::Reached::for_recorded_process) : nullptr)
    found.push_back(std::move(file));
  return found;
}

std::optional<std::string> download_source(const std::string& build_id, const std::string& url,
                                           const Frontend& frontend) {
  // libdebuginfod takes only absolute paths, though a binary may have been built with relative
  // ones.
  const std::string file = path_of_file_url(url).value_or('/' + url);
  const std::optional<std::string> path =
      download("source of", build_id, frontend,
               [&](debuginfod_client* client, const unsigned char* id, char** copy) {
                 return STACKWIRE_DEBUGINFOD(find_source)(client, id, 0, file.c_str(), copy);
               });
  const std::optional<Bytes> text = path ? read_regular_file(*path, kMaxSourceBytes) : std::nullopt;
  if (!text) return std::nullopt;
  return std::string(text->data);
}

}  // namespace stackwire::app
