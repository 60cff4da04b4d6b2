#include "profile/formats/format_errors.h"

#include <fmt/core.h>

#include <array>

#include "profile/formats/folded/folded.h"

namespace stackwire {
namespace {

struct OtherKind {
  std::string_view magic;
  std::string_view message;
};

constexpr std::array kOtherKinds = {
    OtherKind{"\x89PNG\r\n", "this is a PNG image, not a profile"},
    OtherKind{"\xFF\xD8\xFF", "this is a JPEG image, not a profile"},
    OtherKind{"GIF89a", "this is a GIF image, not a profile"},
    OtherKind{"%PDF-", "this is a PDF document, not a profile"},
    OtherKind{"\177ELF", "this is a program, not a profile; to profile it, use record"},
    OtherKind{"<?xml", "this is XML, not a profile"},
    OtherKind{"<svg", "this is an SVG picture, not a profile"},
    OtherKind{"<!DOCTYPE", "this is a web page, not a profile"},
    OtherKind{"<!doctype", "this is a web page, not a profile"},
    OtherKind{"<html", "this is a web page, not a profile"},
    OtherKind{"version https://git-lfs", "this is a Git LFS pointer, not a profile"},
    OtherKind{R"({"snapshot":{"meta")", "this is a heap snapshot, not a profile"},
    OtherKind{"PK\x03\x04", "this is a ZIP archive, not a profile; unpack it first"},
    OtherKind{"\x28\xB5\x2F\xFD", "the file is compressed with zstd; decompress it first"},
    OtherKind{"\3757zXZ", "the file is compressed with xz; decompress it first"},
    OtherKind{"BZh9", "the file is compressed with bzip2; decompress it first"},

    OtherKind{"Nettrace",
              "this is a .nettrace, which stackwire cannot read; use dotnet-trace convert to turn "
              "it into the speedscope format"},
};

}  // namespace

std::optional<std::string_view> other_kind_of_file(std::string_view content) {
  for (const auto& [magic, message] : kOtherKinds) {
    if (content.starts_with(magic)) return message;
  }
  return std::nullopt;
}

std::string unknown_format_message(Input& input, std::string_view known_formats) {
  // Hermes writes its profile to standard error, after whatever else went there.
  const std::size_t json = input.data().find("\n{");
  if (json != std::string_view::npos && !input.is_json_object()) {
    constexpr std::size_t kFirstKeys = 64;
    const std::string_view start = input.data().substr(json + 1, kFirstKeys);
    for (const std::string_view key : {R"("traceEvents")", R"("samples")", R"("nodes")"}) {
      if (start.find(key) == std::string_view::npos) continue;
      return fmt::format("byte {}: JSON starts here, after other text; remove that text", json + 1);
    }
  }
  if (has_counted_lines(input)) {
    return "this is not a profile: its lines end in numbers, but do not look like stacks of "
           "functions separated by semicolons. To read it as folded stacks anyway, give it the "
           "extension .folded";
  }
  return fmt::format(
      "its format is unknown, or it is not a profile; stackwire reads these formats: {}",
      known_formats);
}

}  // namespace stackwire
