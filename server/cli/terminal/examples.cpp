#include <fmt/core.h>

#include <array>

#include "server/cli/terminal/help.h"

namespace stackwire::cli {
namespace {

struct Example {
  std::string_view command;
  std::string_view arguments;
  std::string_view purpose;
};

/// The top-level help shows the first example of each command.
constexpr std::array kExamples = {
    Example{"serve", "-- ./app ARGS", "Run a program, and record it from DevTools"},
    Example{"serve", "--pid 1234 --keep 30s", "Keep the last 30 s of a process available"},
    Example{"serve", "--cdp 127.0.0.1:9229", "Record node --inspect"},
    Example{"serve", "--accept-runtimes", "Wait for runtimes to connect"},
    Example{"serve", "perf.data", "Show a file in DevTools"},
    Example{"record", "./app ARGS", "Run a program, and record it until it exits"},
    Example{"record", "-o t.json --pid 1234 --duration 5s", "Record a running process"},
    Example{"record", "--runs 5 -o old.json -- ./bench", "Make old-1.json to old-5.json, for diff"},
    Example{"top", "--pid 1234", "Watch where a process spends its time"},
    Example{"dump", "--pid 1234", "See where a process hangs"},
    Example{"open", "t.json", "Explore a profile in a browser"},
    Example{"open", "new.json old.json --source-root .", "Compare two profiles, with source code"},
    Example{"convert", "perf.data -o t.json", "Make a trace that DevTools loads"},
    Example{"convert", "t.json -o t.svg", "Make a flame graph"},
    Example{"convert", "t.json -o t.html", "Make a page that can be sent to someone"},
    Example{"report", "t.json --top 20", "List the functions that took longest"},
    Example{"report", "t.json --callers parse", "Show who calls a function"},
    Example{"report", "t.json --lines parse", "Show the cost of each of its lines"},
    Example{"report", "t.json --metric wait", "Show where threads waited, and for whom"},
    Example{"report", "t.json --metric await", "Show where tasks and goroutines waited"},
    Example{"report", "t.json --stalls", "Show what blocked an event loop"},
    Example{"report", "t.json --user-tag render --json", "Report on one tag, for a script"},
    Example{"diff", "old.json new.json", "List what changed"},
    Example{"diff", "--before old-* --after new-*", "Compare runs that were recorded earlier"},
    Example{"compare", "'./old ARGS' './new ARGS'", "Find out whether a change is faster"},
    Example{"compare", "./old ./new --fail-above 10%", "Fail a build that got slower or larger"},
    Example{"compare", "./old ./new --metric alloc_space", "Compare the bytes that they allocate"},
};

}  // namespace

std::string examples_of(std::string_view command) {
  std::string text = "Examples:";
  std::string_view previous;
  for (const Example& example : kExamples) {
    if (command.empty() ? example.command != previous : example.command == command) {
      text +=
          fmt::format("\n  stackwire {:<41}  {}",
                      fmt::format("{} {}", example.command, example.arguments), example.purpose);
    }
    previous = example.command;
  }
  return text;
}

}  // namespace stackwire::cli
