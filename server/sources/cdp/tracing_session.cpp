#include <fmt/core.h>

#include "profile/formats/reading/json.h"
#include "profile/formats/trace/trace.h"
#include "server/sources/cdp/sessions.h"
#include "server/sources/remote/rpc.h"

namespace stackwire::remote {
namespace {

class TracingSession final : public StopToRead {
 public:
  TracingSession(std::unique_ptr<ClientSocket> connection, const CdpTarget& target,
                 PendingSamples& pending)
      : StopToRead(pending), rpc_(std::move(connection)), engine_(target.engine_name()) {
    rpc_.on_event([this](const Message& event) { handle(event); });
  }

  void stand_by() override { rpc_.attend(); }

 private:
  /// Tracing has no say in the rate.
  void start_profiler(Duration /*interval*/) override {
    events_.clear();
    first_data_.reset();
    complete_ = false;
    // React Native reads only `categories`, and not the newer `traceConfig`.
    const Message reply =
        rpc_.call("Tracing.start", {{"categories", "-*,disabled-by-default-v8.cpu_profiler"},
                                    {"transferMode", "ReportEvents"}});
    if (reply.error) throw Refused("Tracing.start failed: " + *reply.error);
  }

  void handle(const Message& event) {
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

  void append_events(const Message& event) {
    json::Document(event.text).read([this](json::Value root) {
      json::with_field(root, "params", [this](json::Value params) {
        json::with_field(params, "value", [this](json::Value value) {
          simdjson::ondemand::array list = value.get_array();
          std::string_view items = list.raw_json();
          items = items.substr(1, items.rfind(']') - 1);
          if (items.find('{') == std::string_view::npos) return;
          if (events_.size() + items.size() > kMaxReplyBytes) throw reply_too_large();
          events_.append(events_.empty() ? "[" : ",").append(items);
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
      read_events();  // The part that came is worth having.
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
  /// A JSON list without its end.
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
