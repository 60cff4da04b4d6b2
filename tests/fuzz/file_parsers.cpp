// The fuzz targets for files that a user opens.
#include <fmt/core.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "profile/base/text.h"
#include "profile/formats/formats.h"
#include "profile/formats/source_map/source_map.h"
#include "profile/formats/trace/embedded_sources.h"
#include "profile/native/resolve/binary.h"
#include "server/archive/summary.h"
#include "server/capture/runtimes/java_sources.h"
#include "server/sources/cdp/map_url.h"
#include "tests/fuzz/parsers.h"

namespace stackwire::fuzz {
namespace {

/// The binaries that the recordings of ARM devices name.
class DeviceFiles final : public native::FileAccess {
  native::FileImages candidates(int /*pid*/, const std::string& path,
                                std::uint64_t /*inode*/) const override {
    if (!path.starts_with("/data/test/")) return {};
    std::ostringstream content;
    content << std::ifstream(STACKWIRE_FIXTURES "/arm/" + std::string(file_name(path))).rdbuf();
    native::FileImages found;
    found.push_back(std::make_unique<native::FileImage>(Bytes::from(content.str())));
    return found;
  }
};

}  // namespace

std::string read_any_profile(std::string_view input) {
  ReadOptions options;
  options.symbols.files = std::make_shared<DeviceFiles>();
  return use_profile(read_profile("input", Bytes::from(std::string(input)), options), input.size());
}

std::string apply_source_map(std::string_view input) {
  const std::array maps = {SourceMap::parse("app.js.map", Bytes::from(std::string(input)))};
  const Profile restored = with_sources_restored(script_profile(), maps);
  return fmt::format("functions={} mapped={}", restored.functions.size(),
                     std::ranges::count_if(restored.functions, [](const Function& function) {
                       return !function.url.empty() && function.url != "file:///app.js";
                     }));
}

// The input is a script, which may have its source map inline.
std::string find_source_map(std::string_view input) {
  const std::string_view url = remote::map_url_in(input);
  require(url.find('\n') == std::string_view::npos, "a URL goes on past its line");
  if (!url.starts_with("data:")) return fmt::format("url='{}'", url);
  return apply_source_map(remote::decode_data_url(url).data);
}

std::string read_sources_of_trace(std::string_view input) {
  const EmbeddedSources sources = read_embedded_sources(Bytes::from(std::string(input)));
  std::size_t bytes = 0;
  for (const auto& [url, text] : sources) bytes += text.size();
  return fmt::format("sources={} bytes={}", sources.size(), bytes);
}

std::string read_java_source(std::string_view input) {
  return fmt::format("package='{}'", native::package_folders(input));
}

std::string read_stored_summary(std::string_view input) {
  RecordingSummary summary;
  try {
    summary = parse_summary(input);
  } catch (const nlohmann::json::exception& error) {
    throw Error(error.what());
  }
  const std::string stored = stored_summary(summary);
  require(stored_summary(parse_summary(stored)) == stored, "a summary changes when it is stored");
  const OrderedJson listed = summary_json(summary, plain_wording);
  return fmt::format("samples={} warnings={}", summary.samples, listed.at("warnings").size());
}

}  // namespace stackwire::fuzz
