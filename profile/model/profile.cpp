#include "profile/model/profile.h"

#include <algorithm>
#include <array>

namespace stackwire {
namespace {
constexpr std::array<std::string_view, 2> kWaitNames = {"blocked", "preempted"};
}  // namespace

std::string_view to_string(WaitKind kind) { return kWaitNames.at(index_of(kind)); }

std::size_t Profile::sample_rows() const {
  std::size_t rows = 0;
  for (const Thread& thread : threads) rows += thread.samples.size();
  return rows;
}

std::size_t Profile::bytes() const {
  std::size_t sum = sizeof *this + stacks.size() * sizeof(StackNode);
  for (const Function& function : functions) {
    sum += sizeof function + function.name.size() + function.url.size() + function.library.size();
  }
  for (const Process& process : processes) sum += sizeof process + process.name.size();
  for (const Thread& thread : threads) {
    sum += sizeof thread + thread.name.size() + thread.samples.bytes() +
           thread.waits.size() * sizeof(Wait);
  }
  for (const Marker& marker : markers) {
    sum += sizeof marker + marker.name.size() + marker.track.size();
  }
  for (const std::string& tag : tags) sum += sizeof(std::string) + tag.size();
  return sum;
}

std::vector<FunctionId> Profile::frames_of(StackId stack) const {
  std::vector<FunctionId> path;
  for (; stack != StackId::idle; stack = (*this)[stack].caller) {
    path.push_back((*this)[stack].function);
  }
  std::ranges::reverse(path);
  return path;
}

std::string Profile::title_of(const Thread& thread) const {
  return (*this)[thread.process].title() + ": " +
         (thread.name.empty() ? "Thread " + std::to_string(thread.tid) : thread.name);
}

std::vector<std::string> Profile::notices() const {
  std::vector<std::string> sentences = warnings;
  for (const auto& [cause, count] : losses) {
    sentences.push_back("Data was lost: " + cause + " (" + std::to_string(count) + ").");
  }
  return sentences;
}

}  // namespace stackwire
