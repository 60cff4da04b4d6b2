#pragma once

#include <span>

#include "profile/base/bytes.h"
#include "profile/base/error.h"
#include "profile/base/output_generator.h"
#include "profile/formats/input/options.h"
#include "profile/query/selection.h"

namespace stackwire {

class Input;
class ProfileBuilder;

/// What a format holds for a frame of machine code, which decides when it can be symbolized.
enum class NativeFrames : std::uint8_t {
  names,                ///< The name only.
  names_with_inlines,   ///< The name, and whether it was inlined.
  names_and_addresses,  ///< The name, address and build id. It can be symbolized after reading.
  library_offsets,      ///< The name, or an offset that the reader looks up in a symbol table.
  addresses,            ///< The address only, which the reader symbolizes from debug information.
};

struct InputFormat {
  /// The `format` of a report.
  std::string_view name;
  /// This is null for a variant of another format, which that format's reader detects.
  bool (*recognises)(Input&);
  void (*read)(Input&, ProfileBuilder&);
  NativeFrames native_frames = NativeFrames::names;
};

/// `name` must be the `format` of a profile that `read_profile` returned.
const InputFormat& input_format(std::string_view name);

struct OutputFormat {
  /// The name by which a user chooses it.
  std::string_view name;
  /// The usual file name extension.
  std::string_view extension;
  /// The selection's profile must outlive the result.
  OutputGenerator (*write)(Selection);
  /// Whether gzip is part of the format.
  bool compressed = false;
  /// Whether it draws every metric as a time, as `TimeChart` does.
  bool shows_only_time = false;
  /// Whether it sums all threads in one metric, and so cannot hold threads that have only another
  /// metric.
  bool holds_one_metric = false;
  /// Whether it can hold the text of source files.
  bool holds_sources = false;
  /// Whether DevTools opens it, which limits its size.
  bool is_for_devtools = false;
  /// Whether a browser shows it without another tool.
  bool opens_in_browser = false;
};

/// Returns all output formats, with the default first.
std::span<const OutputFormat> output_formats();

/// Throws `Error`, listing the formats, if there is none of that name.
const OutputFormat& output_format(std::string_view name);

/// Returns the format that matches the file name's extension, or else the default.
const OutputFormat& output_format_of_path(std::string_view path);

/// Thrown when reading an input exceeds the reader's `budget`.
struct TooLarge : Error {
  using Error::Error;
};

/// Reads a profile, and detects its format from the content. Throws an `Error` whose message starts
/// with `name`.
Profile read_profile(const std::string& name, Bytes saved, ReadOptions options = {});

}  // namespace stackwire
