#include "profile/base/encoding.h"
#include "profile/formats/gecko/gecko.h"
#include "server/sources/firefox/packets.h"
#include "server/sources/remote/remote_source.h"
#include "server/sources/runtime_sources.h"

namespace stackwire::remote {
namespace {

constexpr DiagnosticKind kProfilerRestarted{
    "profiler_restarted", "{}: its profiler was already running, and was restarted."};

/// Entries of 8 bytes: 1 GiB, as in Firefox's own presets. The buffer is allocated as it fills.
constexpr int kGeckoBufferEntries = 128 << 20;

/// Drives the Gecko profiler through the methods of Firefox's devtools/shared/specs/perf.js.
class PerfActor final : public StopToRead {
 public:
  PerfActor(const Address& address, PendingSamples& pending)
      : StopToRead(pending), packets_(address) {
    packets_.reply(answer_deadline());  // Firefox speaks first, with a greeting.
    actor_ = ask("getRoot").fields.value("perfActor", "");
    if (actor_.empty()) throw Refused("it has no profiler");
  }

  void stand_by() override { packets_.discard(); }

 private:
  Packet ask(std::string_view type, Json request = Json::object(),
             Timestamp deadline = answer_deadline()) {
    request.update({{"to", actor_}, {"type", type}});
    packets_.send(request);
    return packets_.reply(deadline);
  }

  void start_profiler(Duration interval) override {
    const Timestamp deadline = answer_deadline();
    // The profiler outlives a connection, so a client that was killed may have left it running.
    if (ask("isActive", Json::object(), deadline).fields.value("value", false)) {
      pending().warn(kProfilerRestarted);
      ask("stopProfilerAndDiscardProfile", Json::object(), deadline);
    }
    const Json settings = {
        {"entries", kGeckoBufferEntries},
        {"interval", std::chrono::duration<double, std::milli>(interval).count()},
        {"features", Json::array({"js"})},
        {"threads", Json::array({"GeckoMain", "DOM Worker"})}};
    if (!ask("startProfiler", settings, deadline).fields.value("value", false)) {
      throw Refused("its profiler did not start");
    }
  }

  void stop_and_read() override {
    const Timestamp deadline = answer_deadline();
    const Json handle =
        ask("startCaptureAndStopProfiler", Json::object(), deadline).fields["value"];
    const Timestamp paused = monotonic_now();
    Packet data = ask("getPreviouslyCapturedProfileDataBulk", {{"handle", handle}}, deadline);
    if (!data.bulk) throw Error("it sent no profile");

    Profile piece = read_reply(read_gecko, decode(Bytes::from(std::move(*data.bulk)))).finish();
    // The clock is bounded by the parent process, the first in the profile. Only its sampler is
    // sure to have paused before the reply was sent.
    if (const auto sampled = sampled_range(piece, ProcessIndex{0})) {
      pending().clock().observe(*sampled, {asked(), paused});
    }
    for (Process& process : piece.processes) {
      if (!process.name.starts_with("Firefox")) process.name = "Firefox " + process.name;
    }
    pending().add_continuous(std::move(piece), interval());
  }

  PacketStream packets_;
  std::string actor_ = "root";
};

}  // namespace

std::unique_ptr<Source> firefox_source(const Address& address, Log log) {
  RuntimeKind runtime{
      .kind = "firefox",
      .name = "Firefox",
      .advice = "Start it with --start-debugger-server " + std::to_string(address.port) +
                ", with devtools.debugger.remote-enabled and devtools.chrome.enabled true and "
                "devtools.debugger.prompt-connection false.",
      .attach = [address](PendingSamples& pending) {
        return AttachedProgram{std::make_unique<PerfActor>(address, pending), "Firefox"};
      }};
  return remote_source(address, std::move(runtime), std::move(log));
}

}  // namespace stackwire::remote
