#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <stackwire/fibers.h>
#include <stackwire/markers.h>
#include <stackwire/server.h>

#include <sys/wait.h>
#include <filesystem>
#include <sstream>
#include <thread>

#include "server/system/descriptor.h"

namespace stackwire::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;
using ::testing::ThrowsMessage;

std::uint16_t port_of(const Server& server) {
  const std::string url = server.page_url();
  return std::stoi(url.substr(url.rfind(':') + 1));
}

Descriptor send_post(const Server& server, const std::string& action) {
  Descriptor connection(socket(AF_INET, SOCK_STREAM, 0));
  const sockaddr_in address{AF_INET, htons(port_of(server)), {htonl(INADDR_LOOPBACK)}};
  EXPECT_EQ(connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
            0);
  const std::string request = "POST /api/targets/default/" + action + " HTTP/1.0\r\n\r\n";
  EXPECT_EQ(write(connection.get(), request.data(), request.size()), request.size());
  return connection;
}

std::string post(const Server& server, const std::string& action) {
  const Descriptor connection = send_post(server, action);
  std::string response;
  std::array<char, 4096> piece{};
  for (ssize_t size = 0; (size = read(connection.get(), piece.data(), piece.size())) > 0;) {
    response.append(piece.data(), size);
  }
  return response;
}

/// A runtime whose thread is busy with tags, fibers and markers, and whose sampler is another.
class Embedding : public ::testing::Test {
 protected:
  Server::Options options(bool native = false) {
    const auto start = [this](std::chrono::nanoseconds interval) {
      sampler_ = std::jthread([this, interval](const std::stop_token& stop) {
        for (; !stop.stop_requested(); std::this_thread::sleep_for(interval)) {
          sink.add(sampled_.now(), std::array{CallFrame{.name = "work"}});
          ++samples;
        }
      });
      ++starts;
    };
    const auto stop = [this] {
      sampler_ = {};
      ++stops;
    };
    return {.runtimes = {{&sink, start, stop}}, .native = native, .port = 0};
  }

  void await_a_sample() {
    for (const int before = samples; samples == before;) std::this_thread::yield();
  }

  SampleSink sink{"MyLang"};
  std::atomic<int> starts = 0;
  std::atomic<int> stops = 0;
  std::atomic<int> samples = 0;

 private:
  SampledThread sampled_;
  std::jthread sampler_;
  std::jthread program_{[](const std::stop_token& stop) {
    const FiberScope fiber(1);
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::microseconds(100))) {
      const MarkerScope marked("turn");
      const TagScope tagged(VmTag::compile);
      const StackSwitch switching;
    }
  }};
};

TEST_F(Embedding, StartsAndStops200TimesAlsoInMidRecording) {
  const auto descriptors = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  const auto before = descriptors();
  for (int round = 0; round < 200; ++round) {
    Descriptor waiting;
    {
      const Server server(options(/*native=*/round % 25 == 0));
      if (round % 4 == 1) {
        ASSERT_THAT(post(server, "start"), HasSubstr(" 200 OK"));
      } else if (round % 4 > 1) {
        waiting = send_post(server, "record?seconds=100");
      }
      // The fourth kind of round stops the server while the recording is starting.
      if (round % 4 == 1 || round % 4 == 2) await_a_sample();
    }
    ASSERT_EQ(starts, stops);
  }
  EXPECT_GE(starts, 100);
  EXPECT_EQ(descriptors(), before);
}

TEST_F(Embedding, TwoServersRecordSideBySide) {
  const Server scripts(options());
  const Server native({.native = true, .port = 0});
  EXPECT_EQ(starts, 0);
  for (const Server* server : {&scripts, &native}) {
    ASSERT_THAT(post(*server, "start"), HasSubstr(" 200 OK"));
  }
  await_a_sample();
  await_a_sample();
  EXPECT_THAT(post(native, "stop"), HasSubstr(" 201 Created"));
  EXPECT_EQ(stops, 0);
  EXPECT_THAT(post(scripts, "stop"), ::testing::ContainsRegex(R"("samples":[1-9])"));
  EXPECT_THAT(scripts.devtools_url(), StartsWith("devtools://"));
  EXPECT_THAT(scripts.websocket_url(),
              HasSubstr(std::to_string(port_of(scripts)) + "/devtools/browser/"));
  EXPECT_EQ(stops, 1);
}

TEST_F(Embedding, AProgramThatItStartsDoesNotHoldThePort) {
  std::optional<Server> server(std::in_place, options());
  const std::uint16_t port = port_of(*server);
  // The line comes once the shell has been executed, and then it waits for its input to end.
  std::array<int, 2> ready{};
  ASSERT_EQ(pipe(ready.data()), 0);
  const Descriptor reader(ready[0]);
  const Descriptor writer(ready[1]);
  FILE* child = popen(("echo >/dev/fd/" + std::to_string(ready[1]) + "; read line").c_str(), "w");
  char line = 0;
  EXPECT_EQ(read(reader.get(), &line, 1), 1);
  server.reset();
  EXPECT_NO_THROW(Server({.native = true, .port = port}));
  pclose(child);
}

TEST_F(Embedding, SurvivesCallbacksThatThrowAnything) {
  Server::Options throwing = options();
  int calls = 0;
  throwing.runtimes[0].start = [&](auto) {
    if (++calls == 1) throw 1;
  };
  throwing.runtimes[0].stop = [this] {
    sink.add(SampledThread().now(), std::array{CallFrame{.name = "last"}});
    throw 2;
  };
  throwing.log = [](Server::Severity, std::string_view) { throw 3; };
  const Server server(throwing);
  EXPECT_THAT(post(server, "start"), HasSubstr("an exception of an unknown type"));
  EXPECT_THAT(post(server, "start"), HasSubstr(" 200 OK"));
  EXPECT_THAT(post(server, "stop"), HasSubstr("an exception of an unknown type"));
}

TEST_F(Embedding, MisuseThrowsADescriptiveError) {
  const auto fails_with = [](const std::string& text) {
    return ThrowsMessage<std::runtime_error>(HasSubstr(text));
  };
  EXPECT_THAT([] { Server({.port = 0}); }, fails_with("nothing to serve"));
  EXPECT_THAT([&] { Server({.runtimes = {{&sink}}, .port = 0}); }, fails_with("start and stop"));

  Server::Options refusing = options();
  refusing.runtimes[0].start = [](auto) { throw std::runtime_error("a debugger is attached"); };
  std::atomic<int> lines = 0;
  refusing.log = [&](Server::Severity, std::string_view) { ++lines; };
  const Server server(refusing);
  EXPECT_THAT(post(server, "start"), HasSubstr("a debugger is attached"));
  EXPECT_GT(lines, 0);
  EXPECT_THAT([&] { const Server second(options()); }, fails_with("already uses its sink"));
  EXPECT_THAT([&] { Server({.native = true, .port = port_of(server)}); },
              fails_with("cannot listen"));
  std::ostringstream trace;
  EXPECT_THAT([&] { sink.write_trace(trace); }, fails_with("a server is using"));
}

TEST(EmbeddedServer, AForkedChildMayDestroyIt) {
  auto server = std::make_unique<Server>(Server::Options{.native = true, .port = 0});
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    server.reset();
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_THAT(post(*server, "start"), HasSubstr("200 OK"));
}

}  // namespace
}  // namespace stackwire::testing
