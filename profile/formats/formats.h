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
  names,                ///< Only its name.
  names_with_inlines,   ///< Its name, and whether it was inlined.
  names_and_addresses,  ///< Also its address and build id, so it can be symbolized after reading.
  library_offsets,      ///< Its name, or an offset that the reader looks up in a symbol table.
  addresses,            ///< Only its address, which the reader symbolizes from debug information.
};

struct InputFormat {
  /// The `format` of a report.
  std::string_view name;
  /// Null for a variant of another format, which that format's reader tells apart.
  bool (*recognises)(Input&);
  void (*read)(Input&, ProfileBuilder&);
  NativeFrames native_frames = NativeFrames::names;
};

/// `name` must be the `format` of a profile that `read_profile` returned.
const InputFormat& input_format(std::string_view name);

struct OutputFormat {
  /// The name by which a user chooses it.
  std::string_view name;
  /// What its files usually end in.
  std::string_view extension;
  /// The selection's profile must outlive the result.
  OutputGenerator (*write)(Selection);
  /// Whether gzip is part of the format.
  bool compressed = false;
  /// Whether it draws every metric as a time, as `TimeChart` does.
  bool shows_only_time = false;
  /// Whether it adds threads up in one metric, and so has no place for those measured in another.
  bool holds_one_metric = false;
  /// Whether it can hold the text of source files.
  bool holds_sources = false;
  /// Whether DevTools opens it, which limits its size.
  bool is_for_devtools = false;
  /// Whether a browser shows it without another tool.
  bool opens_in_browser = false;
};

/// The default comes first.
std::span<const OutputFormat> output_formats();

/// Throws `Error`, listing the formats, if there is none of that name.
const OutputFormat& output_format(std::string_view name);

/// The format that the ending of a file's name asks for, or else the default.
const OutputFormat& output_format_of_path(std::string_view path);

/// The input is beyond the reader's `budget`.
struct TooLarge : Error {
  using Error::Error;
};

/// Reads a profile of any known format, which its content decides. Throws an `Error` that starts
/// with `name`.
Profile read_profile(const std::string& name, Bytes saved, ReadOptions options = {});

}  // namespace stackwire
