#include "profile/formats/perf/call_chains.h"

#include <linux/perf_event.h>

#include <algorithm>

#include "profile/native/machine/byte_reader.h"
#include "profile/native/records/perf_record.h"

namespace stackwire::perf {
namespace {

// Constants of linux/perf_event.h that older kernels' headers lack.
constexpr std::uint32_t kRecordCallChainDeferred = 22;
constexpr auto kContextUserDeferred = static_cast<std::uint64_t>(-640);

}  // namespace

std::uint64_t CallChains::start_chain(const native::SampleRecord& sample) {
  chain_.clear();
  std::uint64_t first_user_frame = 0;
  for (native::ByteReader in(sample.call_chain); !in.rest().empty();) {
    const std::uint64_t entry = in.u64();
    if (entry == PERF_CONTEXT_USER) first_user_frame = in.u64();
    if (entry == PERF_CONTEXT_USER || entry == kContextUserDeferred) break;
    chain_.push_back(entry);
  }
  chain_.push_back(PERF_CONTEXT_USER);
  return first_user_frame;
}

void CallChains::finish_chain(native::SampleRecord& sample, bool is_cut) const {
  sample.call_chain = {reinterpret_cast<const char*>(chain_.data()), chain_.size() * 8};
  const auto is_address = [](std::uint64_t entry) { return entry < PERF_CONTEXT_MAX; };
  sample.max_chain_length = is_cut ? std::ranges::count_if(chain_, is_address) : UINT32_MAX;
}

void CallChains::join_branches(native::SampleRecord& sample, std::size_t max_branches) {
  // A branch is its origin, its target and flags.
  constexpr std::size_t kBranchBytes = 24;
  if (sample.branches.empty()) return;
  const std::uint64_t leaf = start_chain(sample);
  chain_.push_back(leaf != 0 ? leaf : *native::load<std::uint64_t>(sample.branches, 8));
  for (std::size_t at = 0; at < sample.branches.size(); at += kBranchBytes) {
    // The origin is the call itself, where a chain has the address that follows it.
    chain_.push_back(*native::load<std::uint64_t>(sample.branches, at) + 1);
  }
  finish_chain(sample, sample.branches.size() / kBranchBytes >= max_branches);
}

bool CallChains::is_deferred(const native::SampleRecord& sample) {
  const std::string_view chain = sample.call_chain;
  return chain.size() >= 16 &&
         native::load<std::uint64_t>(chain, chain.size() - 16) == kContextUserDeferred;
}

void CallChains::add_deferred(std::string_view record) {
  if (native::load<std::uint32_t>(record, 0) != kRecordCallChainDeferred) return;
  native::ByteReader in(record.substr(sizeof(native::PerfHeader)));
  const std::uint64_t cookie = in.u64();
  const std::string_view addresses = in.bytes(in.u64(), 8);
  if (in.ok()) deferred_by_cookie_[cookie] = addresses;
}

void CallChains::join_deferred(native::SampleRecord& sample) {
  const std::uint64_t cookie =
      *native::load<std::uint64_t>(sample.call_chain, sample.call_chain.size() - 8);
  const auto found = deferred_by_cookie_.find(cookie);
  start_chain(sample);
  if (found == deferred_by_cookie_.end()) {
    // The thread exited in the kernel, or the recording ended first.
    if (!sample.in_kernel) chain_.push_back(raw(sample.ip));
    finish_chain(sample, /*is_cut=*/true);
    return;
  }
  for (native::ByteReader in(found->second); !in.rest().empty();) chain_.push_back(in.u64());
  finish_chain(sample, /*is_cut=*/false);
}

}  // namespace stackwire::perf
