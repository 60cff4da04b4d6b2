#pragma once

#include <string>
#include <string_view>

#include "profile/model/profile.h"

/// One function for each fuzz target. Each returns a one-line summary of what it has read.
namespace stackwire::fuzz {

/// Throws `std::logic_error` with the text `violation` unless the invariant holds.
void require(bool holds, const char* violation);

/// Checks a profile's invariants, gives it to the writer or query that `choice` picks, and returns
/// its summary.
std::string use_profile(const Profile& profile, std::size_t choice);
/// A small profile of script frames, with lines and columns.
Profile script_profile();

// file_parsers.cpp
std::string read_any_profile(std::string_view input);
std::string apply_source_map(std::string_view input);
std::string find_source_map(std::string_view input);
std::string read_sources_of_trace(std::string_view input);
std::string read_java_source(std::string_view input);
std::string read_stored_summary(std::string_view input);

// machine_parsers.cpp
std::string walk_binary(std::string_view input);
std::string rebuild_binary(std::string_view input);
std::string decode_instructions(std::string_view input);
std::string read_jit_symbols(std::string_view input);
std::string read_names_of_code(std::string_view input);
std::string read_proc_file(std::string_view input);
std::string read_socket_diagnostics(std::string_view input);

// message_parsers.cpp
std::string speak_cdp(std::string_view input);
std::string dial_in_to_a_recording(std::string_view input);

// heap_parsers.cpp
std::string drain_heap_ring(std::string_view input);
std::string receive_from_heap_agent(std::string_view input);
std::string read_v8_heap_samples(std::string_view input);
std::string read_attach_reply(std::string_view input);
std::string read_dart_class_sizes(std::string_view input);

}  // namespace stackwire::fuzz
