#include "protocol/connection.h"

#include <fmt/core.h>

#include <set>

#include "profile/render/json_writer.h"
#include "protocol/domains/domain.h"

namespace stackwire::cdp {
namespace {

/// `kStackLimit` of Chromium's third_party/inspector_protocol/crdtp/json.cc.
constexpr int kMaxNesting = 300;

const std::vector<Domain>& domains() {
  static const std::vector<Domain> all = [] {
    std::vector<Domain> list = {kTracingDomain,   kIoDomain,      kProfilerDomain,
                                kDebuggerDomain,  kTargetDomain,  kTabDomain,
                                kPageDomain,      kDomDomain,     kRuntimeDomain,
                                kEmulationDomain, kNetworkDomain, kHeapProfilerDomain};
    std::ranges::copy(browser_domains(), std::back_inserter(list));
    return list;
  }();
  return all;
}

const Method& find_method(std::string_view name, const Client& client, const Session& session) {
  const ServedOn elsewhere = client.is_browser ? ServedOn::page : ServedOn::browser;
  const std::size_t dot = name.find('.');
  for (const Domain& domain : domains()) {
    if (domain.name != name.substr(0, dot) || domain.served_on == elsewhere ||
        session.is_placeholder)
      continue;
    for (const Method& method : domain.methods) {
      if (method.name == name.substr(dot + 1)) return method;
    }
  }
  throw ProtocolError(ErrorCode::method_not_found, fmt::format("'{}' wasn't found", name));
}

Json parse(std::string_view message) {
  if (nests_deeper_than(message, kMaxNesting))
    throw ProtocolError(ErrorCode::parse_error, "JSON: stack limit exceeded");
  try {
    return Json::parse(message);
  } catch (const Json::parse_error& error) {
    throw ProtocolError(ErrorCode::parse_error,
                        fmt::format("JSON: invalid token at position {}", error.byte - 1));
  } catch (const Json::out_of_range&) {
    throw ProtocolError(ErrorCode::parse_error, "JSON: invalid number");
  }
}

/// A request that is being handled. Its reply repeats the request's `id` and `sessionId`, if they
/// could be parsed.
class RequestInProgress {
 public:
  explicit RequestInProgress(Client& client) : client_(client) {}

  /// Sends the reply. If the handler defers, it returns the work that will send the reply instead.
  static std::optional<DeferredWork> handle(Client& client, std::string_view message) {
    const auto self = std::make_shared<RequestInProgress>(client);
    if (!self->refuse_on_error([&] { self->dispatch(message); })) return std::nullopt;
    std::optional<DeferredWork> work = std::exchange(self->call_->deferred, std::nullopt);
    if (!work) {
      self->reply_with_result();
      return std::nullopt;
    }
    work->run = [self, rest = std::move(work->run)] {
      if (self->refuse_on_error(rest)) self->reply_with_result();
    };
    return work;
  }

 private:
  static void expect(bool holds, const char* complaint) {
    if (!holds) throw ProtocolError(ErrorCode::invalid_request, complaint);
  }

  /// Returns whether `step` succeeded.
  bool refuse_on_error(const std::function<void()>& step) {
    try {
      step();
      return true;
    } catch (const ProtocolError& refusal) {
      refuse(refusal);
    } catch (const std::exception& error) {
      refuse(ProtocolError(ErrorCode::server_error, error.what()));
    }
    return false;
  }

  void dispatch(std::string_view message) {
    Json& request = request_ = parse(message);
    expect(request.is_object(), "Message must be an object");
    expect(request["id"].is_number_integer(), "Message must have integer 'id' property");
    id_ = to_text(request["id"]);

    const Json& session_id = request["sessionId"];
    expect(session_id.is_null() || session_id.is_string(),
           "Message may have string 'sessionId' property");
    const auto session =
        client_.sessions.find(session_id.is_null() ? "" : session_id.get<std::string>());
    if (session == client_.sessions.end()) {
      throw ProtocolError(ErrorCode::session_not_found, "Session with given id not found.");
    }
    session_id_ = session->first;

    expect(request["method"].is_string(), "Message must have string 'method' property");
    const Json& params = request["params"];
    expect(params.is_null() || params.is_object(), "Message may have object 'params' property");
    const auto method = request["method"].get<std::string>();
    client_.service.log(LogLevel::debug, "request " + method);
    call_.emplace(MethodCall{client_, session->second, Params(params)});
    call_->result = find_method(method, client_, session->second).handle(*call_);
  }

  void reply_with_result() {
    reply("result", call_->result);
    if (call_->afterwards) client_.outbox.emplace_back(std::move(*call_->afterwards));
  }

  void refuse(const ProtocolError& refusal) {
    Json error = {{"code", refusal.code}, {"message", refusal.what()}};
    if (!refusal.data.empty()) error["data"] = refusal.data;
    reply("error", to_text(error));
  }

  void reply(std::string_view key, std::string_view value) {
    JsonWriter out;
    out.open_object();
    if (!id_.empty()) out.key("id").raw(id_);
    out.key(key).raw(value);
    if (!session_id_.empty()) out.key("sessionId").value(session_id_);
    client_.outbox.emplace_back(out.finish());
  }

  Client& client_;
  Json request_;
  std::optional<MethodCall> call_;
  /// The request's `id` as JSON, and its session id. Each is empty until it has been parsed.
  std::string id_;
  std::string session_id_;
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

std::optional<DeferredWork> Connection::receive(std::string_view message) {
  return RequestInProgress::handle(*client_, message);
}

DeferredWork Connection::close() {
  std::vector<std::shared_ptr<Recording>> recordings;
  for (auto& [id, session] : client_->sessions) session.give_up_recordings(recordings);
  return abandon(client_->service, std::move(recordings));
}

Effort Connection::effort_of_next_message() const {
  Effort effort = Effort::quick;
  // If a series has already ended, `next_message` moves on to the next item.
  for (const auto& item : client_->outbox) {
    const auto* series = std::get_if<MessageSeries>(&item);
    if (series == nullptr) break;
    effort = std::max(effort, series->effort);
  }
  return effort;
}

std::optional<std::string> Connection::next_message() {
  for (auto& outbox = client_->outbox; !outbox.empty(); outbox.pop_front()) {
    if (auto* whole = std::get_if<std::string>(&outbox.front())) {
      std::string message = std::move(*whole);
      outbox.pop_front();
      return message;
    }
    if (auto message = std::get<MessageSeries>(outbox.front()).messages.next()) return message;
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
  // Some domains have two tables, one for each kind of connection, so their methods are merged.
  std::map<std::string_view, std::map<std::string_view, std::set<std::string_view>>> names;
  for (const Domain& domain : domains()) {
    for (const Method& method : domain.methods) names[domain.name]["commands"].insert(method.name);
    names[domain.name]["events"].insert(domain.events.begin(), domain.events.end());
  }
  Json described = Json::array();
  for (const auto& [domain, lists] : names) {
    Json entry = {{"domain", domain}, {"commands", Json::array()}, {"events", Json::array()}};
    for (const auto& [key, list] : lists) {
      for (const std::string_view name : list) entry[key].push_back({{"name", name}});
    }
    described.push_back(std::move(entry));
  }
  return to_text({{"version", {{"major", "1"}, {"minor", "3"}}}, {"domains", described}});
}

}  // namespace stackwire::cdp
