#include "server/embed/tag_names.h"

#include <fmt/core.h>

#include <algorithm>

#include "profile/base/error.h"
#include "profile/base/mutex.h"
#include "server/embed/tag_word.h"

namespace stackwire {
namespace embed {
namespace {

constexpr std::size_t kMaxUserTags = 256;
constexpr std::size_t kMaxTagBytes = 256;

/// The names of one kind of tag, numbered from 1.
class TagNames {
 public:
  TagNames(std::string_view kind, std::size_t limit, std::vector<std::string> names)
      : kind_(kind), limit_(limit), names_(std::move(names)) {}

  std::size_t number_of(std::string_view name) {
    if (name.empty() || name.size() > kMaxTagBytes) {
      throw Error(fmt::format("the name of a {} must have 1 to {} bytes, not {}", kind_,
                              kMaxTagBytes, name.size()));
    }
    const MutexLock lock(mutex_);
    const auto known = std::ranges::find(names_, name);
    if (known != names_.end()) return known - names_.begin() + 1;
    if (names_.size() == limit_) {
      throw Error(fmt::format("cannot register the {} '{}': the limit is {}", kind_, name, limit_));
    }
    names_.emplace_back(name);
    return names_.size();
  }

  std::string name_of(std::size_t number) {
    const MutexLock lock(mutex_);
    return number - 1 < names_.size() ? names_[number - 1] : "";
  }

 private:
  std::string_view kind_;
  std::size_t limit_;
  Mutex mutex_;
  std::vector<std::string> names_ STACKWIRE_GUARDED_BY(mutex_);
};

// The two name tables are never destroyed. A `Server` in a static variable may still need them
// while the program's other statics are being destroyed.
TagNames& vm_tag_names() {
  static auto* names =
      new TagNames("VM tag", kVmTagField.largest(), {"Idle", "Compile", "GC", "Runtime", "Native"});
  return *names;
}

TagNames& user_tag_names() {
  static auto* names = new TagNames("user tag", kMaxUserTags, {});
  return *names;
}

}  // namespace

LabelSetId TagLabels::labels_of(const SamplePoint& point, ProfileBuilder& builder) {
  if (point.vm_tag == VmTag::none && point.user_tag == UserTag::none && point.fiber_id == 0)
    return LabelSetId::none;
  const auto [entry, added] = known_.try_emplace({point.vm_tag, point.user_tag, point.fiber_id});
  LabelSetId& set = entry->second;
  if (!added) return set;
  set = builder.with_label(set, kVmTagKey, vm_tag_names().name_of(index_of(point.vm_tag)));
  set = builder.with_label(set, kUserTagKey, user_tag_names().name_of(index_of(point.user_tag)));
  if (point.fiber_id != 0) set = builder.with_label(set, kFiberKey, std::to_string(point.fiber_id));
  return set;
}

}  // namespace embed

VmTag vm_tag(std::string_view name) {
  return static_cast<VmTag>(embed::vm_tag_names().number_of(name));
}

UserTag user_tag(std::string_view name) {
  return static_cast<UserTag>(embed::user_tag_names().number_of(name));
}

}  // namespace stackwire
