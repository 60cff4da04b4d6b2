/// What the preloaded library does for the agents of Java and Node.js.
#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <span>
#include <utility>

#include "agent/heap/sampler.h"
#include "agent/managed_heap/connect.h"
#include "agent/managed_heap/messages.h"

extern "C" [[gnu::weak]] const char* gnu_get_libc_version();
/// Only Node.js has this function.
extern "C" [[gnu::weak]] void node_request_interrupt() asm(
    "_ZN4node16RequestInterruptEPNS_11EnvironmentEPFvPvES2_");

namespace stackwire::heap {
namespace {

/// Tells stackwire why this process has no agent.
void report_refusal(std::string_view reason) {
  const char* address = getenv(managed_heap::kSocketVariable);
  const int socket = address != nullptr ? managed_heap::connect_to_stackwire(address) : -1;
  if (socket < 0) return;
  const managed_heap::Message message{.kind = managed_heap::MessageKind::refusal,
                                      .payload_bytes = static_cast<std::uint32_t>(reason.size())};
  send(socket, &message, sizeof message, MSG_NOSIGNAL);
  send(socket, reason.data(), reason.size(), MSG_NOSIGNAL);
  close(socket);
}

/// Concatenates the texts in memory that is never freed. Returns null if there is no memory.
char* joined(std::initializer_list<const char*> texts) {
  std::size_t size = 1;
  for (const char* text : texts) size += strlen(text);
  auto* result = static_cast<char*>(malloc(size));
  if (char* end = result) {
    for (const char* text : texts) end = stpcpy(end, text);
  }
  return result;
}

/// Whether an argument, or one of the variables, has one of the options.
bool has_option(std::span<char*> words, std::initializer_list<const char*> variables,
                std::initializer_list<const char*> options) {
  const auto is_in = [options](const char* text) {
    return text != nullptr && std::ranges::any_of(options, [text](const char* option) {
             return strstr(text, option) != nullptr;
           });
  };
  return std::ranges::any_of(words, is_in) || std::ranges::any_of(variables, is_in, getenv);
}

/// Returns the JVM's option that loads the agent, or null. A JVM does not start with an agent that
/// it cannot load, as when it has another C library, so that is tried here first.
char* java_agent_option(const char* name, std::span<char*> words) {
  const char* library = getenv(managed_heap::kJavaAgentVariable);
  const char* address = getenv(managed_heap::kSocketVariable);
  if (library == nullptr || address == nullptr) return nullptr;
  if (has_option(words, {"JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS"},
                 {"-Xshare:dump", "ArchiveClassesAtExit", "+AutoCreateSharedArchive",
                  "+RecordDynamicDumpInfo", "-XX:AOTMode", "-XX:AOTCacheOutput"})) {
    report_refusal("a JVM that archives its classes takes no agent");
    return nullptr;
  }
  if (strchr(library, '=') == nullptr && dlopen(library, RTLD_NOW) != nullptr)
    return joined({name, library, "=", address});
  report_refusal("it cannot load the agent");
  return nullptr;
}

/// Makes a Node.js process load the agent. Node.js does not start without a file that NODE_OPTIONS
/// requires, so each process decides for itself. Only glibc gives a constructor the arguments.
[[gnu::constructor]] void set_node_options(int count, char** words) {
  const char* script = getenv(managed_heap::kNodeScriptVariable);
  if (node_request_interrupt == nullptr || script == nullptr) return;
  if (gnu_get_libc_version == nullptr) return report_refusal("it does not use glibc");
  char* present = getenv("NODE_OPTIONS");
  const char* own = joined({"--require=", script});
  if (own == nullptr) return;
  char* inherited = present != nullptr ? strstr(present, own) : nullptr;
  if (access(script, R_OK) != 0 ||
      has_option(std::span(words, count), {"NODE_OPTIONS"},
                 {"--permission", "--experimental-permission", "--experimental-policy",
                  "--experimental-config-file", "--experimental-default-config-file", "--no-addons",
                  "--build-snapshot", "--build-sea", "--experimental-sea-config"})) {
    if (inherited != nullptr) memset(inherited, ' ', strlen(own));
    return report_refusal("it may not load addons");
  }
  if (inherited != nullptr) return;
  if (char* setting = present != nullptr ? joined({"NODE_OPTIONS=", own, " ", present})
                                         : joined({"NODE_OPTIONS=", own}))
    putenv(setting);
}

/// Returns a copy of `words` that has `word` after the first, or null.
char** with_second_word(char** words, int count, char* word) {
  auto** copy = static_cast<char**>(calloc(count + 2, sizeof word));
  if (copy == nullptr) return nullptr;
  for (int i = 0; i < count; ++i) copy[i == 0 ? 0 : i + 1] = words[i];
  copy[1] = word;
  return copy;
}

}  // namespace

/// The `main` of every launcher of the JDK calls this. A JVM prints a line for each environment
/// variable that gives it options, so the agent's option is added to its arguments instead.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int JLI_Launch(int count, char** words, int tool_count, char** tool_words,
                          int class_path_count, char** class_path, const char* full_version,
                          const char* version, const char* program, const char* launcher,
                          unsigned char is_tool, unsigned char wildcards, unsigned char is_javaw,
                          int ergonomics) {
  // A tool such as javac takes no options of the JVM but those that start with -J.
  const char* name = is_tool != 0 ? "-J-agentpath:" : "-agentpath:";
  char* option = count > 0 ? java_agent_option(name, std::span(words, count)) : nullptr;
  if (char** longer = option != nullptr ? with_second_word(words, count, option) : nullptr) {
    words = longer;
    ++count;
  }
  const auto next = reinterpret_cast<decltype(&JLI_Launch)>(dlsym(RTLD_NEXT, "JLI_Launch"));
  return next(count, words, tool_count, tool_words, class_path_count, class_path, full_version,
              version, program, launcher, is_tool, wildcards, is_javaw, ergonomics);
}

/// An agent's own allocations are not the program's. Returns the thread's setting before the call.
extern "C" bool stackwire_ignore_allocations(bool ignores) {
  return std::exchange(this_thread.is_nested, ignores);
}

}  // namespace stackwire::heap
