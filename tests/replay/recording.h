#pragma once

#include <map>
#include <string>
#include <vector>

#include "profile/native/splice/script_reader.h"

/// Samples of a real runtime, with all that its reader asked for, which replay without the runtime.
namespace stackwire::replay {

using Blob = std::vector<std::uint8_t>;

inline std::string_view as_text(const Blob& blob) {
  return {reinterpret_cast<const char*>(blob.data()), blob.size()};
}

/// What the process's binaries say about one address of code.
struct CodeFacts {
  /// False for code that a JIT has made.
  bool has_file = false;
  native::UnwindInfo unwind;
  std::string function;
  std::string library;
};

struct RecordedSample {
  std::int32_t tid = 0;
  bool is_main = false;
  native::ThreadMotion motion = native::ThreadMotion::stopped;
  /// Since the program was started.
  std::int64_t time_ns = 0;
  /// As in `SampleRecord`.
  std::uint64_t register_mask = 0;
  Blob registers;
  Blob stack;
  /// The bytes that were fetched for this sample, by address, but for those that an earlier sample
  /// had fetched with the same values.
  std::map<std::uint64_t, Blob> memory;
  /// The answer of `LoadedBinary::list_code_in_files`, if it was asked during this sample.
  std::vector<native::AddressRange> code_in_files;
};

struct Recording {
  /// As `ScriptRuntime::exported_name`.
  std::string runtime;
  /// These are as in `LoadedBinary`. The lists have only what the reader used.
  std::string path;
  native::Arch arch = native::Arch::x86_64;
  native::AddressRange binary_code;
  native::AddressRange zeroed_data;
  std::vector<native::LoadedBinary::Export> exports;
  std::vector<native::LoadedBinary::Export> unexported;
  std::map<std::string, std::string> sources;
  /// The addresses that the unwinder or the splicer asked about. No code is mapped at any other.
  std::map<std::uint64_t, CodeFacts> code;
  std::vector<RecordedSample> samples;
};

/// MessagePack, not yet compressed.
std::string serialize(const Recording& recording);
Recording deserialize(std::string_view bytes);
/// Reads a file that holds the result of `serialize`, with or without gzip.
Recording read_recording(const std::string& path);

}  // namespace stackwire::replay
