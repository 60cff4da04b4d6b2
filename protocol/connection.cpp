#include "protocol/connection.h"

#include <fmt/core.h>

#include "protocol/domains/domain.h"

namespace stackwire::cdp {
namespace {

constexpr int kMaxNesting = 300;  // As in Chrome.

const std::vector<Domain>& domains() {
  static const std::vector<Domain> all = [] {
    std::vector<Domain> list = {kTracingDomain, kIoDomain, kProfilerDomain, kDebuggerDomain,
                                kTargetDomain};
    std::ranges::copy(browser_domains(), std::back_inserter(list));
    return list;
  }();
  return all;
}

const Method& find_method(std::string_view name, bool on_browser) {
  const std::size_t dot = name.find('.');
  for (const Domain& domain : domains()) {
    if (domain.name != name.substr(0, dot) || (domain.browser_only && !on_browser)) continue;
    for (const Method& method : domain.methods) {
      if (method.name == name.substr(dot + 1)) return method;
    }
  }
  throw Refusal(Code::method_not_found, fmt::format("'{}' wasn't found", name));
}

Json parse(std::string_view message) {
  const auto limit_nesting = [](int depth, Json::parse_event_t, const Json&) {
    if (depth > kMaxNesting) throw Refusal(Code::parse_error, "JSON: stack limit exceeded");
    return true;
  };
  try {
    return Json::parse(message, limit_nesting);
  } catch (const Json::parse_error& error) {
    throw Refusal(Code::parse_error,
                  fmt::format("JSON: invalid token at position {}", error.byte - 1));
  } catch (const Json::out_of_range&) {
    throw Refusal(Code::parse_error, "JSON: invalid number");
  }
}

/// One request on its way to its reply, which repeats as much of the envelope as could be read.
class Exchange {
 public:
  explicit Exchange(Client& client) : client_(client) {}

  void answer(std::string_view message) {
    try {
      dispatch(parse(message));
    } catch (const Refusal& refusal) {
      refuse(refusal);
    } catch (const std::exception& error) {
      refuse(Refusal(Code::server_error, error.what()));
    }
  }

 private:
  static void expect(bool holds, const char* complaint) {
    if (!holds) throw Refusal(Code::invalid_request, complaint);
  }

  void dispatch(Json request) {
    expect(request.is_object(), "Message must be an object");
    expect(request["id"].is_number_integer(), "Message must have integer 'id' property");
    before_ = fmt::format(R"("id":{},)", to_text(request["id"]));

    const Json& session_id = request["sessionId"];
    expect(session_id.is_null() || session_id.is_string(),
           "Message may have string 'sessionId' property");
    const auto session =
        client_.sessions.find(session_id.is_null() ? "" : session_id.get<std::string>());
    if (session == client_.sessions.end()) {
      throw Refusal(Code::session_not_found, "Session with given id not found.");
    }
    if (!session->first.empty()) after_ = fmt::format(R"(,"sessionId":"{}")", session->first);

    expect(request["method"].is_string(), "Message must have string 'method' property");
    const Json& params = request["params"];
    expect(params.is_null() || params.is_object(), "Message may have object 'params' property");
    const auto method = request["method"].get<std::string>();
    client_.service.log(LogLevel::debug, "request " + method);
    Call call{client_, session->second, Params(params)};
    reply("result", find_method(method, client_.is_browser).handle(call));
    if (call.afterwards) client_.outbox.emplace_back(std::move(*call.afterwards));
  }

  void refuse(const Refusal& refusal) {
    Json error = {{"code", refusal.code}, {"message", refusal.what()}};
    if (!refusal.data.empty()) error["data"] = refusal.data;
    reply("error", to_text(error));
  }

  void reply(std::string_view key, std::string_view value) {
    client_.outbox.emplace_back(fmt::format(R"({{{}"{}":{}{}}})", before_, key, value, after_));
  }

  Client& client_;
  std::string before_;
  std::string after_;
};

/// The session whose `Tracing.bufferUsage` is due first, or null.
Session* next_to_report(Client& client) {
  Session* first = nullptr;
  for (auto& [id, session] : client.sessions) {
    if (!session.tracing || session.tracing->report_every == Duration{}) continue;
    if (first == nullptr || session.tracing->next_report < first->tracing->next_report) {
      first = &session;
    }
  }
  return first;
}

}  // namespace

Connection::Connection(const Service& service, const Target* target)
    : client_(std::make_unique<Client>(Client{service, target == nullptr})) {
  client_->sessions.emplace("",
                            Session{.target = target != nullptr ? target : &service.targets.front(),
                                    .is_browser = target == nullptr});
}

Connection::~Connection() = default;

void Connection::receive(std::string_view message) { Exchange(*client_).answer(message); }

std::optional<std::string> Connection::next_message() {
  for (auto& outbox = client_->outbox; !outbox.empty(); outbox.pop_front()) {
    if (auto* whole = std::get_if<std::string>(&outbox.front())) {
      std::string message = std::move(*whole);
      outbox.pop_front();
      return message;
    }
    if (auto message = std::get<OutputGenerator>(outbox.front()).next()) return message;
  }
  Session* session = next_to_report(*client_);
  if (session == nullptr || session->tracing->next_report > monotonic_now()) return std::nullopt;
  session->tracing->next_report = monotonic_now() + session->tracing->report_every;
  return buffer_usage_event(*session, client_->service.max_rows);
}

std::size_t Connection::backlog() const { return client_->outbox.size(); }

std::optional<Timestamp> Connection::next_due() const {
  const Session* session = next_to_report(*client_);
  return session == nullptr ? std::nullopt : std::optional(session->tracing->next_report);
}

std::string describe_protocol() {
  Json described = Json::array();
  for (const Domain& domain : domains()) {
    Json entry = {{"domain", domain.name}, {"commands", Json::array()}, {"events", Json::array()}};
    for (const Method& method : domain.methods)
      entry["commands"].push_back({{"name", method.name}});
    for (const std::string_view event : domain.events) entry["events"].push_back({{"name", event}});
    described.push_back(std::move(entry));
  }
  return to_text({{"version", {{"major", "1"}, {"minor", "3"}}}, {"domains", described}});
}

}  // namespace stackwire::cdp
