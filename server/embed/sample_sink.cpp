#include <stackwire/samples.h>

#include <ostream>

#include "profile/base/error.h"
#include "profile/formats/trace/trace.h"
#include "server/embed/sample_store.h"

namespace stackwire {

SampleSink::SampleSink(std::string_view runtime_name)
    : store_(std::make_shared<embed::SampleStore>(runtime_name)) {}

SampleSink::~SampleSink() = default;

InternedFrame SampleSink::intern(const CallFrame& frame) { return store_->intern(frame); }

void SampleSink::add(const SamplePoint& point, std::span<const InternedFrame> stack) {
  store_->add(point, stack);
}

void SampleSink::add(const SamplePoint& point, std::span<const CallFrame> stack) {
  store_->add(point, stack);
}

void SampleSink::name_thread(std::uint64_t thread_id, std::string_view name) {
  store_->name_thread(thread_id, name);
}

void SampleSink::write_trace(std::ostream& out) {
  if (store_->is_served) throw Error("cannot write a trace: a server is using this sink");
  ProfileBuilder samples = store_->take();
  store_->write_names(samples);
  samples.set_format("embedded");
  const Profile profile = std::move(samples).finish();
  OutputGenerator trace = write_devtools_trace(profile);
  while (const auto piece = trace.next()) out << *piece;
  if (!out.flush()) throw Error("cannot write a trace: the stream has failed");
}

}  // namespace stackwire
