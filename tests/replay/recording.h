#pragma once

#include <map>
#include <string>
#include <vector>

#include "profile/native/splice/script_reader.h"

/// Samples of a real program, with everything that was read for them, so that a test can replay
/// them without the program.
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

/// An executable mapping of the process.
struct RecordedMapping {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t offset = 0;
  std::string path;

  bool operator==(const RecordedMapping&) const = default;
};

struct RecordedSample {
  std::int32_t tid = 0;
  bool is_main = false;
  native::ThreadMotion motion = native::ThreadMotion::stopped;
  /// Since the program was started.
  std::int64_t time_ns = 0;
  /// The futex on which the thread waits, or 0.
  std::uint64_t futex = 0;
  bool is_in_ppoll = false;
  /// Whether the suspended tasks of the process were read with this sample.
  bool has_tasks = false;
  /// As in `SampleRecord`.
  std::uint64_t register_mask = 0;
  Blob registers;
  Blob stack;
  /// The bytes that were fetched for this sample, by address. Bytes that an earlier sample fetched
  /// with the same values are left out.
  std::map<std::uint64_t, Blob> memory;
  /// The answer of `LoadedBinary::list_code_in_files`, if it was asked during this sample.
  std::vector<native::AddressRange> code_in_files;
  /// The mappings that are new since the previous sample, in a recording that has `files`.
  std::vector<RecordedMapping> mappings;
};

struct Recording {
  /// The runtime's `exported_name`. It is empty if the program has no runtime.
  std::string runtime;
  /// The runtime's `LoadedBinary`. The lists have only what the reader used.
  std::string path;
  native::Arch arch = native::Arch::x86_64;
  native::AddressRange binary_code;
  native::AddressRange zeroed_data;
  std::vector<native::LoadedBinary::Export> exports;
  std::vector<native::LoadedBinary::Export> unexported;
  std::map<std::string, std::string> sources;
  /// The addresses that the unwinder or the splicer asked about. No code is mapped at any other.
  std::map<std::uint64_t, CodeFacts> code;
  /// A recording of native code has the mapped files in place of `code`, so that their unwind
  /// tables and symbols are read again in each replay. The blocks that the samples do not need are
  /// zeros.
  std::map<std::string, Blob> files;
  std::vector<RecordedSample> samples;
};

/// Returns uncompressed MessagePack.
std::string serialize(const Recording& recording);
Recording deserialize(std::string_view bytes);
/// Reads a file that holds the result of `serialize`, with or without gzip.
Recording read_recording(const std::string& path);

}  // namespace stackwire::replay
