#include "compiler.h"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <map>
#include <sstream>

namespace tiny {
namespace {

std::size_t find_word(const Program& program, const std::string& name) {
  const auto found = std::ranges::find(program.words, name, &Word::name);
  if (found == program.words.end()) throw std::runtime_error("unknown word '" + name + "'");
  return found - program.words.begin();
}

Instruction instruction_for(const Program& program, const std::string& token) {
  static const std::map<std::string, Op> primitives = {
      {"if", Op::skip_unless}, {"exit", Op::exit}, {"dup", Op::dup},
      {"drop", Op::drop},      {"swap", Op::swap}, {"+", Op::add},
      {"-", Op::subtract},     {"<", Op::less},    {"allocate", Op::allocate}};
  if (primitives.contains(token)) return {primitives.at(token)};
  std::int64_t number = 0;
  const char* end = token.data() + token.size();
  if (std::from_chars(token.data(), end, number).ptr == end) return {Op::push, number};
  return {Op::call, static_cast<std::int64_t>(find_word(program, token))};
}

void compile_body(Program& program, std::istream& tokens) {
  Word& word = program.words.back();
  std::vector<std::size_t> open_ifs;
  for (std::string token; tokens >> token && token != ";";) {
    if (token.starts_with('@')) {
      word.tag = stackwire::user_tag(token.substr(1));
    } else if (token == "then" && !open_ifs.empty()) {
      word.code[open_ifs.back()].operand = std::ssize(word.code);
      open_ifs.pop_back();
    } else {
      if (token == "if") open_ifs.push_back(word.code.size());
      word.code.push_back(instruction_for(program, token));
    }
  }
  if (!open_ifs.empty()) throw std::runtime_error("'" + word.name + "' has an if with no then");
}

}  // namespace

Program compile(const std::filesystem::path& file, stackwire::SampleSink& sink) {
  const stackwire::TagScope compiling(stackwire::VmTag::compile);
  const std::string url = "file://" + std::filesystem::canonical(file).string();
  std::ifstream source(file);
  Program program;
  std::string text;
  for (int line = 0; std::getline(source, text); ++line) {
    std::istringstream tokens(text);
    std::string keyword;
    std::string name;
    if (!(tokens >> keyword >> name)) continue;
    if (keyword == "spawn") {
      program.spawned.push_back(find_word(program, name));
      continue;
    }
    // Interned once here, a frame costs each sample four bytes.
    program.words.push_back({name, sink.intern({.name = name, .url = url, .line = line})});
    compile_body(program, tokens);
  }
  return program;
}

}  // namespace tiny
