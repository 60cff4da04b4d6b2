// https://chromedevtools.github.io/devtools-protocol/tot/Tracing/
#include <fmt/core.h>

#include "profile/formats/input/json.h"
#include "profile/formats/trace/trace.h"
#include "server/sources/cdp/targets.h"
#include "server/sources/remote/rpc.h"

namespace stackwire::remote {
namespace {

class TracingSession final : public StopToRead {
 public:
  TracingSession(std::unique_ptr<ClientSocket> connection, const CdpTarget& target,
                 PendingSamples& pending)
      : StopToRead(pending), rpc_(std::move(connection)), engine_(target.engine_name()) {
    rpc_.on_event([this](const RpcMessage& event) { handle(event); });
  }

  void stand_by() override { rpc_.handle_events(); }

 private:
  /// `Tracing.start` has no parameter for the sampling rate.
  void start_profiler(Duration /*interval*/) override {
    events_.clear();
    first_data_.reset();
    complete_ = false;
    // React Native reads only `categories`, and not the newer `traceConfig`.
    const RpcMessage reply =
        rpc_.call("Tracing.start", {{"categories", "-*,disabled-by-default-v8.cpu_profiler"},
                                    {"transferMode", "ReportEvents"}});
    if (reply.error) throw Refused("Tracing.start failed: " + *reply.error);
  }

  void handle(const RpcMessage& event) {
    if (event.method == "Tracing.dataCollected") {
      if (!first_data_) first_data_ = monotonic_now();
      append_events(event);
    } else if (event.method == "Tracing.tracingComplete") {
      complete_ = true;
      if (event.body().value("dataLossOccurred", false)) {
        pending().lose(loss::kRingWrapped, "its trace buffer was full", {asked(), monotonic_now()});
      }
    } else if (event.method == "Inspector.targetCrashed") {
      pending().lose(loss::kSourceFailed, "the page has crashed");
    }
  }

  void append_events(const RpcMessage& event) {
    json::Document(event.text).read([this](json::Value root) {
      json::with_field(root, "params", [this](json::Value params) {
        json::with_field(params, "value", [this](json::Value value) {
          json::for_each_item(value, [this](json::Value item) {
            simdjson::ondemand::object trace_event = item.get_object();
            const std::string_view text = trace_event.raw_json();
            if (events_.size() + text.size() > kMaxReplyBytes) throw reply_too_large();
            events_.append(events_.empty() ? "[" : ",").append(text);
          });
        });
      });
    });
  }

  void stop_and_read() override {
    try {
      const Timestamp deadline = answer_deadline();
      if (!complete_)
        rpc_.call("Tracing.end", Json::object(), deadline).expect_success("Tracing.end");
      if (!rpc_.wait([this] { return complete_; }, deadline)) throw no_answer();
    } catch (const Error&) {
      read_events();  // Keeps the events that came before the failure.
      throw;
    }
    read_events();
  }

  void read_events() {
    if (events_.empty()) return;
    Profile piece = read_reply(read_trace, Bytes::from(std::exchange(events_, {}) + ']')).finish();
    if (const auto sampled = sampled_range(piece)) {
      pending().clock().observe(*sampled, {asked(), *first_data_});
    }
    for (Process& process : piece.processes) {
      process.name = process.name.empty() ? engine_ : fmt::format("{} {}", engine_, process.name);
    }
    pending().add_continuous(std::move(piece), interval());
  }

  Rpc rpc_;
  std::string engine_;
  /// The events so far, as a JSON array that lacks its `]`.
  std::string events_;
  std::optional<Timestamp> first_data_;
  bool complete_ = false;
};

}  // namespace

std::unique_ptr<Attachment> tracing_session(std::unique_ptr<ClientSocket> connection,
                                            const CdpTarget& target, PendingSamples& pending) {
  return std::make_unique<TracingSession>(std::move(connection), target, pending);
}

}  // namespace stackwire::remote
