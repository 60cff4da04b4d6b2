// The fuzz targets for what clients and runtimes send to the server. Each line is a message.
#include <fmt/core.h>

#include <thread>

#include "profile/base/scanning.h"
#include "profile/query/fibers.h"
#include "protocol/connection.h"
#include "protocol/recording/recording.h"
#include "server/sources/dial_in/runtime_connection.h"
#include "tests/fuzz/parsers.h"
#include "tests/support/deferred_work.h"

namespace stackwire::fuzz {

std::string speak_cdp(std::string_view input) {
  Service service{.targets = {file_target("file", script_profile())}};
  cdp::Connection connection(service, input.size() % 2 == 0 ? nullptr : &service.targets.front());
  std::size_t results = 0;
  std::size_t errors = 0;
  while (!input.empty()) {
    if (const auto work = connection.receive(take_until(input, '\n')))
      testing::block_and_run(*work);
    auto message = connection.next_message();
    require(message.has_value(), "a message got no reply");
    for (; message; message = connection.next_message()) {
      results += message->find(R"("result":)") == std::string::npos ? 0 : 1;
      errors += message->find(R"("error":)") == std::string::npos ? 0 : 1;
    }
  }
  return fmt::format("results={} errors={}", results, errors);
}

std::string dial_in_to_a_recording(std::string_view input) {
  Service service{.targets = with_all_sources({}, /*more_may_come=*/true)};
  dial_in::Runtimes runtimes(service);
  Recording recording(service, service.targets.front(), service.interval);
  {
    dial_in::RuntimeConnection connection(runtimes);
    while (!input.empty()) {
      const std::size_t targets = service.targets.size();
      connection.receive(take_until(input, '\n'));
      // After its hello, a runtime is asked to start.
      while (!connection.next_message() && service.targets.size() > targets)
        std::this_thread::yield();
    }
  }
  use_profile(by_fiber(*std::move(recording).finish()), 0);
  // Which samples lie inside the recording depends on the clock, so they are not in the summary.
  return fmt::format("targets={}", service.targets.size());
}

}  // namespace stackwire::fuzz
