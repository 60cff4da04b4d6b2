#include "server/sources/remote/message.h"

#include <fmt/core.h>

#include "profile/base/error.h"
#include "profile/base/text.h"
#include "profile/formats/input/json.h"
#include "protocol/session/message.h"

namespace stackwire::remote {
namespace {

constexpr int kMaxControlDepth = 100;
constexpr std::size_t kMaxQuotedBytes = 300;

void read_fields(const Bytes& text, const auto& visit) {
  try {
    json::Document(text).read([&](json::Value root) {
      if (!json::for_each_field(root, visit)) throw Error("expected an object");
    });
  } catch (const Error& error) {
    throw Error(fmt::format("its answer is invalid: {}", error.what()));
  }
}

}  // namespace

RpcMessage::RpcMessage(std::string content) : text(Bytes::from(std::move(content))) {
  read_fields(text, [this](std::string_view key, json::Value value) {
    if (key == "id") id = json::integer(value);
    if (key == "method") method = json::text(value).value_or("");
    if (key != "error") return;
    error = "no reason was given";
    json::with_field(value, "message", [this](json::Value reason) {
      error = utf8_prefix(json::text(reason).value_or(""), kMaxQuotedBytes);
    });
  });
}

Json RpcMessage::body() const {
  Json tree = parse_control(text.data);
  Json& part = tree[id ? "result" : "params"];
  return part.is_object() ? std::move(part) : Json::object();
}

std::string RpcMessage::parameter(std::string_view name) const {
  std::string found;
  read_fields(text, [&](std::string_view key, json::Value params) {
    if (key != "params") return;
    json::with_field(params, name,
                     [&](json::Value value) { found = json::text(value).value_or(""); });
  });
  return found;
}

void RpcMessage::expect_success(std::string_view request) const {
  if (error) throw Error(fmt::format("{} failed: {}", request, *error));
}

Json parse_control(std::string_view text) {
  if (text.size() > kMaxControlBytes) {
    throw Error(
        fmt::format("a control message is over the limit of {} MiB", kMaxControlBytes >> 20));
  }
  if (cdp::nests_deeper_than(text, kMaxControlDepth))
    throw Error("its answer is invalid: it is nested too deeply");
  Json tree = Json::parse(text, /*cb=*/nullptr, /*allow_exceptions=*/false);
  if (tree.is_discarded()) throw Error("its answer is invalid: it is not JSON");
  return tree;
}

}  // namespace stackwire::remote
