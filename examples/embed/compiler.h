#pragma once

#include <stackwire/samples.h>

#include <filesystem>
#include <string>
#include <vector>

/// A small Forth. ": name ... ;" defines a word, "@name" in it sets the user tag while it runs, and
/// "spawn name" makes a fiber that calls the word once in each frame.
namespace tiny {

enum class Op : std::uint8_t {
  push,
  call,
  skip_unless,
  exit,
  dup,
  drop,
  swap,
  add,
  subtract,
  less,
  allocate
};

struct Instruction {
  Op op;
  std::int64_t operand = 0;
};

struct Word {
  std::string name;
  stackwire::InternedFrame frame;
  stackwire::UserTag tag = stackwire::UserTag::none;
  std::vector<Instruction> code = {};
};

struct Program {
  std::vector<Word> words;
  std::vector<std::size_t> spawned;
};

/// Throws `std::runtime_error`.
Program compile(const std::filesystem::path& file, stackwire::SampleSink& sink);

}  // namespace tiny
