#include <gmock/gmock.h>

#include <thread>

#include "protocol/connection.h"
#include "protocol/recording/target.h"
#include "protocol/session/message.h"
#include "tests/support/deferred_work.h"
#include "tests/support/profiles.h"

namespace stackwire::testing {
namespace {

using cdp::Json;

class Protocol : public ::testing::Test {
 protected:
  Protocol() { serve(profile_of({{1000, "main;größe"}, {2000, "main;größe"}, {3000, "main;😀"}})); }

  void serve(Profile profile) {
    connection.reset();
    service.targets = {file_target("file", std::move(profile))};
    connection.emplace(service, nullptr);
  }

  std::vector<Json> send_text(std::string_view text) {
    if (const auto work = connection->receive(text)) block_and_run(*work);
    std::vector<Json> messages;
    while (const auto message = connection->next_message()) {
      messages.push_back(Json::parse(*message));
    }
    return messages;
  }

  std::vector<Json> send(const char* method, const Json& params = Json::object()) {
    return send_text(Json{{"id", 7}, {"method", method}, {"params", params}}.dump());
  }

  Json result_of(const char* method, const Json& params = Json::object()) {
    return send(method, params).at(0).at("result");
  }

  static std::string error_in(const std::vector<Json>& messages) {
    const Json error = messages.at(0).at("error");
    return error["code"].dump() + ' ' + error["message"].get<std::string>();
  }

  /// The profile in the events that follow `Tracing.end`.
  Profile trace() {
    result_of("Tracing.start");
    Json events = Json::array();
    for (Json& message : send("Tracing.end")) {
      if (message["method"] != "Tracing.dataCollected") continue;
      for (Json& event : message["params"]["value"]) events.push_back(std::move(event));
    }
    return read_text(events.dump());
  }

  Json open_stream(const char* compression = "none") {
    result_of("Tracing.start",
              {{"transferMode", "ReturnAsStream"}, {"streamCompression", compression}});
    return send("Tracing.end").at(1).at("params").at("stream");
  }

  Service service;
  std::optional<cdp::Connection> connection;
};

TEST_F(Protocol, EachBadMessageGetsItsErrorAndTheConnectionLivesOn) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"{", "-32700 JSON: invalid token at position 1"},
      {std::string(100'000, '['), "-32700 JSON: stack limit exceeded"},
      {"[]", "-32600 Message must be an object"},
      {R"({"method":"Tracing.start"})", "-32600 Message must have integer 'id' property"},
      {R"({"id":1})", "-32600 Message must have string 'method' property"},
      {R"({"id":1,"method":"DOM.enable"})", "-32601 'DOM.enable' wasn't found"},
      {R"({"id":1,"method":"IO.read"})", "-32602 Invalid parameters"},
      {R"({"id":1,"method":"IO.read","params":{"handle":"x"}})", "-32602 Invalid stream handle"},
      {R"({"id":1,"method":"Tracing.start","params":{"transferMode":1}})",
       "-32602 Invalid parameters"},
      {R"({"id":1,"method":"Tracing.start","params":{"streamFormat":"proto"}})",
       "-32602 Proto format is only supported when using stream transfer mode."},
      {R"({"id":1,"method":"Tracing.end"})", "-32000 Tracing is not started"},
      {R"({"id":1,"method":"Profiler.start"})", "-32000 Profiler is not enabled"},
      {R"({"id":1,"method":"Profiler.stop"})", "-32000 No recording profiles found"},
      {R"({"id":1,"method":"IO.close","sessionId":"x"})",
       "-32001 Session with given id not found."}};
  for (const auto& [message, error] : cases) EXPECT_EQ(error_in(send_text(message)), error);
  EXPECT_EQ(trace().sample_rows(), 3);
}

TEST_F(Protocol, TracingTakesOneStyleOfConfigurationAndOneStart) {
  const Json config = {{"includedCategories", {"v8"}}};
  EXPECT_THAT(error_in(send("Tracing.start", {{"traceConfig", config}, {"categories", "v8"}})),
              ::testing::StartsWith("-32602 Either trace config (preferred)"));
  result_of("Tracing.start", {{"traceConfig", config}});
  EXPECT_EQ(error_in(send("Tracing.start", {{"categories", "v8"}})),
            "-32000 Tracing has already been started (possibly in another tab).");
  result_of("Tracing.recordClockSyncMarker", {{"syncId", "abc"}});
  const std::vector<Json> messages = send("Tracing.end");
  ASSERT_EQ(messages.size(), 3);
  EXPECT_EQ(messages[0]["id"], 7);
  EXPECT_THAT(messages[1].dump(), ::testing::HasSubstr(R"("sync_id":"abc")"));
  EXPECT_EQ(messages[2]["params"], Json({{"dataLossOccurred", false}}));
}

TEST_F(Protocol, BufferUsageIsDueOnlyWhileTracing) {
  result_of("Tracing.start", {{"bufferUsageReportingInterval", 1}});
  std::this_thread::sleep_for(connection->next_due().value() - monotonic_now());
  EXPECT_EQ(Json::parse(connection->next_message().value())["params"]["eventCount"], 3);
  send("Tracing.end");
  EXPECT_FALSE(connection->next_due());
}

TEST_F(Protocol, AStreamNeverSplitsACharacter) {
  const Json handle = open_stream();
  std::string text;
  for (Json part = {{"eof", false}}; part["eof"] == false; text += part["data"]) {
    part = result_of("IO.read", {{"handle", handle}, {"size", 3}});
  }
  EXPECT_EQ(text, written(*service.targets.front().files.front()));
  result_of("IO.close", {{"handle", handle}});
  EXPECT_EQ(error_in(send("IO.read", {{"handle", handle}})), "-32602 Invalid stream handle");
}

TEST_F(Protocol, TheEndOfAStreamComesWithNoData) {
  for (const char* compression : {"none", "gzip"}) {
    const Json handle = open_stream(compression);
    const Json whole = result_of("IO.read", {{"handle", handle}});
    EXPECT_NE(whole["data"], "");
    EXPECT_EQ(whole["eof"], false);
    const Json end = result_of("IO.read", {{"handle", handle}});
    EXPECT_EQ(end["data"], "");
    EXPECT_EQ(end["eof"], true);
  }
}

TEST_F(Protocol, AGzipStreamComesInBase64AndOpenStreamsAreLimited) {
  const Json part = result_of("IO.read", {{"handle", open_stream("gzip")}});
  EXPECT_EQ(part["base64Encoded"], true);
  EXPECT_THAT(part["data"].get<std::string>(), ::testing::StartsWith("H4sI"));
  for (int open = 1; open < 32; ++open) open_stream();
  EXPECT_THAT(error_in(send("Tracing.start", {{"transferMode", "ReturnAsStream"}})),
              ::testing::HasSubstr("32 streams are open"));
}

TEST_F(Protocol, TheProfilerGivesACpuprofile) {
  result_of("Profiler.enable");
  result_of("Profiler.start");
  EXPECT_EQ(error_in(send("Profiler.setSamplingInterval", {{"interval", 100}})),
            "-32000 Cannot change sampling interval when profiling.");
  const Report report = make_report(read_text(result_of("Profiler.stop").dump()));
  EXPECT_EQ(Duration(function_named(report, "größe").self.amount), std::chrono::milliseconds(2));
}

TEST_F(Protocol, MessagesAreBoundedInBytes) {
  ProfileBuilder builder;
  const ThreadIndex thread = builder.thread(builder.process(1), 1, Pacing::observed);
  for (int i = 0; i < 1000; ++i) {
    const std::string url = std::to_string(i) + std::string(20'000, 'u');
    const FunctionId frame = builder.function({.name = "f", .url = url});
    builder.add_sample(thread, {at_us(1000L * i), builder.stack(StackId::idle, frame)});
  }
  serve(std::move(builder).finish());
  result_of("Tracing.start");
  block_and_run(connection->receive(R"({"id":1,"method":"Tracing.end"})").value());
  std::size_t total = 0;
  while (const auto message = connection->next_message()) {
    EXPECT_LT(message->size(), std::size_t{1} << 20);
    total += message->size();
  }
  EXPECT_GT(total, 20'000'000);
}

TEST_F(Protocol, OnlyWhatGoesToThePanelIsDownsampled) {
  std::vector<std::pair<std::int64_t, std::string>> samples(1000);
  for (std::int64_t i = 0; i < 1000; ++i) samples[i] = {1000 * i, i % 2 == 0 ? "a" : "b"};
  serve(profile_of(samples));
  std::string logged;
  service.log = [&](LogLevel level, std::string_view text) {
    if (level == LogLevel::warning) logged = text;
  };
  service.max_entries = 100;
  const Profile downsampled = trace();
  EXPECT_LE(downsampled.sample_rows(), 100);
  EXPECT_THAT(logged, ::testing::StartsWith("Downsampled from 1000 samples"));
  EXPECT_EQ(downsampled.diagnostics.back().text, logged);
  const Json whole = result_of("IO.read", {{"handle", open_stream()}});
  EXPECT_EQ(read_text(whole["data"]).sample_rows(), 1000);
}

TEST_F(Protocol, OnlyATabGetsAPageAttached) {
  const Json wanted = {{"autoAttach", true}, {"flatten", true}};
  connection.emplace(service, &service.targets.front());
  EXPECT_EQ(send("Target.setAutoAttach", wanted).at(3)["method"], "Target.targetInfoChanged");
  EXPECT_EQ(send("Target.setAutoAttach", wanted).size(), 1);

  connection.emplace(service, &service.targets.front());
  send("Runtime.enable");
  EXPECT_EQ(send("Target.setAutoAttach", wanted).size(), 1);
}

TEST_F(Protocol, ARefusedOrAbandonedReloadDoesNotHinderTheNextRecording) {
  connection.emplace(service, &service.targets.front());
  send("Page.navigate", {{"url", "about:blank"}});
  EXPECT_THAT(send("Tracing.start").back().dump(), ::testing::HasSubstr("can only restart"));
  EXPECT_EQ(trace().sample_rows(), 3);

  send("Page.navigate", {{"url", "about:blank"}});
  send("Runtime.evaluate", {{"expression", "calibrate()"}});
  EXPECT_EQ(trace().sample_rows(), 3);
}

TEST_F(Protocol, NothingIsRecordedWhileTheNetworkSeemsThrottled) {
  connection.emplace(service, &service.targets.front());
  send("Network.overrideNetworkState", {{"latency", 400}});
  EXPECT_THAT(error_in(send("Tracing.start")), ::testing::HasSubstr("cannot slow"));
  send("Network.overrideNetworkState", {{"latency", 0}, {"downloadThroughput", -1}});
  EXPECT_EQ(trace().sample_rows(), 3);
}

TEST_F(Protocol, EveryDescribedMethodIsServed) {
  Json protocol = Json::parse(cdp::describe_protocol());
  ASSERT_GE(protocol["domains"].size(), 5);
  for (Json& domain : protocol["domains"]) {
    for (Json& command : domain["commands"]) {
      const auto name =
          domain["domain"].get<std::string>() + '.' + command["name"].get<std::string>();
      const auto is_served_for = [&](const Target* target) {
        connection.emplace(service, target);
        return send(name.c_str()).back()["error"]["code"] != -32601;
      };
      EXPECT_TRUE(is_served_for(nullptr) || is_served_for(&service.targets.front())) << name;
    }
  }
}

}  // namespace
}  // namespace stackwire::testing
