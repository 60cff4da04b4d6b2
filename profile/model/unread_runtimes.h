#pragma once

#include <array>
#include <string_view>

namespace stackwire {

/// A well-known runtime whose script frames stackwire cannot read.
struct UnreadRuntime {
  /// The code that its JIT has made, where that has no name, gets this as its library.
  std::string_view name;
  /// If the runtime has a JIT, the file that holds it exports this name.
  std::string_view jit_export;
  /// The functions that run its scripts, one of which is on the stack of each interpreted call.
  std::array<std::string_view, 5> entry_points;
  /// Says what the user can do, as the end of a sentence.
  std::string_view remedy;
};

inline constexpr std::array kUnreadRuntimes = {
    UnreadRuntime{.name = "Perl",
                  .entry_points = {"perl_run", "Perl_runops_standard", "Perl_call_sv"},
                  .remedy = "to see them, use Devel::NYTProf"},
    UnreadRuntime{
        .name = "Lua",
        .jit_export = "luaJIT_setmode",
        .entry_points = {"lua_pcallk", "lua_callk", "lua_resume", "lua_pcall", "lua_call"},
        .remedy = "to see them, use a profiler based on debug.sethook, or LuaJIT's own jit.p"},
    UnreadRuntime{.name = "Erlang",
                  .jit_export = "enif_make_atom",
                  .remedy = "to see them, start it with +JPperf true, which writes a perf map"},
    UnreadRuntime{
        .name = ".NET",
        .jit_export = "coreclr_initialize",
        .remedy = "to see them, start it with DOTNET_PerfMapEnabled=1, which writes a perf map"}};

}  // namespace stackwire
