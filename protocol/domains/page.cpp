// https://chromedevtools.github.io/devtools-protocol/tot/Page/
// DevTools expects to inspect a page, so stackwire simulates one. It shows instructions, and
// reloading it restarts the command.
#include "profile/base/encoding.h"
#include "protocol/domains/domain.h"
#include "protocol/domains/hints/hints.h"

namespace stackwire::cdp {
namespace page {
namespace {

constexpr std::string_view kBlank = "about:blank";

Json frame_at(const MethodCall& call, std::string_view url) {
  return {{"id", call.session.target->id},
          {"loaderId", random_id()},
          {"url", url},
          {"securityOrigin", ""},
          {"mimeType", "text/html"}};
}

void emit_on_page(const MethodCall& call, std::string_view method, const Json& params) {
  call.client.outbox.emplace_back(page_session(call).event(method, to_text(params)));
}

void show_page_at(const MethodCall& call, std::string_view url) {
  call.client.page.is_reloading = url == kBlank;
  emit_on_page(call, "Page.frameNavigated",
               {{"frame", frame_at(call, url)}, {"type", "Navigation"}});
}

ResultText get_resource_tree(MethodCall& call) {
  return to_text({{"frameTree",
                   {{"frame", frame_at(call, call.session.target->info().url)},
                    {"resources", Json::array()}}}});
}

// @cdp Page.navigate: "Record and reload" goes to about:blank, starts tracing, and comes back. It
// stops five seconds after the load event. The URL that a client names is never opened or run.
ResultText navigate(MethodCall& call) {
  if (call.params.required(&Params::text, "url") == kBlank) {
    show_page_at(call, kBlank);
  } else {
    show_page_at(call, call.session.target->info().url);
    emit_on_page(call, "Page.loadEventFired", {{"timestamp", 1}});
  }
  return to_text({{"frameId", call.session.target->id}});
}

// @cdp Page.startScreencast: the one frame is a hint. DevTools enlarges a picture that is smaller
// than its pane, and crops one that is larger.
ResultText start_screencast(MethodCall& call) {
  const auto has_room = [&](const HintPicture& picture) {
    return call.params.number("maxWidth").value_or(picture.width) >= picture.width &&
           call.params.number("maxHeight").value_or(picture.height) >= picture.height;
  };
  const HintPicture& picture = has_room(kLargeHint) ? kLargeHint : kSmallHint;
  call.emit("Page.screencastFrame", {{"data", base64(picture.png)},
                                     {"sessionId", 1},
                                     {"metadata",
                                      {{"offsetTop", 0},
                                       {"pageScaleFactor", 1},
                                       {"deviceWidth", picture.width},
                                       {"deviceHeight", picture.height},
                                       {"scrollOffsetX", 0},
                                       {"scrollOffsetY", 0}}}});
  return kDone;
}

// @cdp DOM.getDocument: Elements is the panel that opens first, so the document is a hint.
ResultText get_document(MethodCall& call) {
  constexpr int kElement = 1, kText = 3, kDocument = 9;
  int last_id = 0;
  const auto node = [&](int type, std::string_view name, std::string_view value,
                        const std::vector<Json>& children) -> Json {
    ++last_id;
    return {{"nodeId", last_id},    {"backendNodeId", last_id},
            {"nodeType", type},     {"nodeName", name},
            {"nodeValue", value},   {"localName", type == kElement ? name : ""},
            {"children", children}, {"childNodeCount", children.size()}};
  };
  std::vector<Json> lines;
  for (const std::string& text : {"stackwire is attached to " + call.session.target->info().title,
                                  std::string("1. Click Performance in the row of tabs above."),
                                  std::string("2. Press Record, the round button at the top left."),
                                  std::string("3. Press Stop to see the flame chart.")})
    lines.push_back(node(kText, "#text", text, {}));
  const Json body = node(kElement, "BODY", "", lines);
  const Json html = node(kElement, "HTML", "", std::vector<Json>(1, body));
  return to_text({{"root", node(kDocument, "#document", "", std::vector<Json>(1, html))}});
}

// @cdp DOM.getDetachedDomNodes: the Memory panel waits for ever unless this succeeds.
ResultText get_detached_dom_nodes(MethodCall& /*call*/) {
  return to_text({{"detachedNodes", Json::array()}});
}

constexpr std::array kMethods = {Method{"enable", accept},
                                 Method{"getResourceTree", get_resource_tree},
                                 Method{"navigate", navigate},
                                 Method{"screencastFrameAck", accept},
                                 Method{"startScreencast", start_screencast},
                                 Method{"stopScreencast", accept}};
constexpr std::array<std::string_view, 3> kEvents = {"frameNavigated", "loadEventFired",
                                                     "screencastFrame"};
constexpr std::array kDomMethods = {Method{"getDetachedDomNodes", get_detached_dom_nodes},
                                    Method{"getDocument", get_document}};

}  // namespace
}  // namespace page

constinit const Domain kPageDomain{"Page", page::kMethods, page::kEvents, ServedOn::page};
constinit const Domain kDomDomain{"DOM", page::kDomMethods, {}, ServedOn::page};

void cancel_reload(const MethodCall& call) {
  if (call.client.page.is_reloading) page::show_page_at(call, call.session.target->info().url);
}

}  // namespace stackwire::cdp
