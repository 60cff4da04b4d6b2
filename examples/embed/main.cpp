// Runs a tiny program for ever, and lets DevTools record it: tiny game.tiny [PORT] [--by-fiber]
#include <stackwire/server.h>

#include <iostream>

#include "machine.h"

int main(int argc, char** argv) try {
  if (argc < 2) throw std::runtime_error("usage: tiny game.tiny [PORT] [--by-fiber]");
  stackwire::SampleSink sink("Tiny");
  tiny::Machine machine(tiny::compile(argv[1], sink), sink);

  stackwire::Server::Options options{.runtimes = {machine.sampler()}, .native = true};
  options.log = [](stackwire::Server::Severity severity, std::string_view line) {
    if (severity != stackwire::Server::Severity::debug) std::cerr << std::string(line) + '\n';
  };
  for (const std::string argument : std::span(argv + 2, argv + argc)) {
    if (argument == "--by-fiber") {
      options.by_fiber = true;
    } else {
      options.port = std::stoi(argument);
    }
  }
  const stackwire::Server server(options);
  std::cerr << "Paste into Chrome: " << server.devtools_url() << '\n'
            << "Or open " << server.page_url() << '\n';
  while (true) machine.run_frame();
} catch (const std::exception& error) {
  std::cerr << "tiny: " << error.what() << '\n';
  return 1;
}
