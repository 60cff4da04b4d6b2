#include "profile/query/thin.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

namespace stackwire {
namespace {

/// No more of a stack is drawn.
constexpr std::size_t kFramesWeighed = 1000;

/// Chooses the sample that stands for each stretch of a thread. Taking every nth would fall in step
/// with a program's loops. So every function and tag has an account of the time that it has had
/// and not been shown with, and the sample that settles most of that is chosen.
class ShareKeeper {
 public:
  explicit ShareKeeper(const Profile& profile)
      : profile_(profile), accounts_(2 * profile.functions.size() + profile.tags.size()) {}

  /// Gives one sample for all of these, which have their durations.
  Sample join(std::span<const Sample> samples) {
    Duration total{};
    std::uint64_t weight = 0;
    for (const Sample& sample : samples) {
      total += sample.duration;
      weight += sample.weight;
      for_each_account(sample, [&](double& owed) { owed += seconds(sample.duration); });
    }
    Sample chosen = *std::ranges::max_element(samples, {}, [&](const Sample& sample) {
      double gain = 0;  // How much it lowers the sum of the accounts' squares.
      for_each_account(sample, [&](double owed) { gain += owed - seconds(total) / 2; });
      return gain;
    });
    for_each_account(chosen, [&](double& owed) { owed -= seconds(total); });
    chosen.time = samples.front().time;
    chosen.duration = total;
    chosen.weight = weight;
    return chosen;
  }

  void start_thread() { ++thread_; }

 private:
  struct Account {
    double owed = 0;
    std::size_t thread = 0;
    std::size_t visit = 0;
  };

  static double seconds(Duration length) { return std::chrono::duration<double>(length).count(); }

  /// Each once: the total time of its functions, the self time of the innermost, and its tags.
  void for_each_account(const Sample& sample, const auto& use) {
    const auto visit = [&, number = ++visits_](std::size_t index) {
      Account& account = accounts_[index];
      if (account.thread != thread_) account = {.thread = thread_};
      if (std::exchange(account.visit, number) != number) use(account.owed);
    };
    const std::size_t frames = profile_.functions.size();
    visit(frames + index_of(profile_[sample.stack].function));
    StackId stack = sample.stack;
    for (std::size_t depth = 0; stack != StackId::idle && depth < kFramesWeighed; ++depth) {
      visit(index_of(profile_[stack].function));
      stack = profile_[stack].caller;
    }
    for (const TagId tag : {sample.vm_tag, sample.user_tag, sample.fiber}) {
      if (tag != TagId::none) visit(2 * frames + index_of(tag));
    }
  }

  const Profile& profile_;
  std::vector<Account> accounts_;
  std::size_t thread_ = 0;
  std::size_t visits_ = 0;
};

Samples thinned(const Samples& samples, Duration stretch, ShareKeeper& shares) {
  const auto looks = [](const Sample& s) {
    return std::tie(s.stack, s.vm_tag, s.user_tag, s.fiber);
  };
  shares.start_thread();
  Samples result;
  std::vector<Sample> group;
  for (const Sample sample : samples) {
    if (sample.stack == StackId::idle) continue;
    if (!group.empty() && sample.end() - group.front().time > stretch) {
      result.push_back(shares.join(group));
      group.clear();
    }
    if (!group.empty() && looks(group.back()) == looks(sample) &&
        group.back().line == sample.line) {
      group.back().duration += sample.duration;
      group.back().weight += sample.weight;
    } else {
      group.push_back(sample);
    }
  }
  if (!group.empty()) result.push_back(shares.join(group));
  return result;
}

Duration busy_time(const Profile& profile) {
  Duration sum{};
  for (const Thread& thread : profile.threads) {
    for (const Sample sample : thread.samples) {
      if (sample.stack != StackId::idle) sum = std::min(sum + sample.duration, kMaxTime);
    }
  }
  return sum;
}

}  // namespace

std::size_t count_entries(const Profile& profile) {
  std::size_t entries = 0;
  for (const Thread& thread : profile.threads) {
    Sample before;
    for (const Sample sample : thread.samples) {
      StackId old = before.end() == sample.time ? before.stack : StackId::idle;
      std::size_t fresh = 0;
      // A caller's id is below its callees', so the higher of the two is never their ancestor.
      for (StackId now = sample.stack;
           now != old && now != StackId::idle && fresh < kFramesWeighed;) {
        fresh += now > old ? 1 : 0;
        StackId& deeper = now > old ? now : old;
        deeper = profile[deeper].caller;
      }
      entries += std::max<std::size_t>(fresh, 1);
      before = sample;
    }
  }
  return entries;
}

std::shared_ptr<const Profile> thin(std::shared_ptr<const Profile> profile,
                                    std::size_t max_entries) {
  const std::size_t whole = max_entries == 0 ? 0 : count_entries(*profile);
  if (whole <= max_entries) return profile;

  auto result = std::make_shared<Profile>(*profile);
  ShareKeeper shares(*profile);
  const Duration span = profile->end() - profile->start();
  using RealDuration = std::chrono::duration<double, std::nano>;
  RealDuration stretch = RealDuration(busy_time(*profile) + Duration(1)) / profile->sample_rows();
  // Samples that lie further apart have less in common, so the first guess can fall short.
  for (std::size_t entries = whole; entries > max_entries && stretch < span;
       entries = count_entries(*result)) {
    const double excess = static_cast<double>(entries) / static_cast<double>(max_entries);
    stretch = std::min<RealDuration>(stretch * excess * 1.2, span);
    for (std::size_t i = 0; i < profile->threads.size(); ++i) {
      result->threads[i].samples =
          thinned(profile->threads[i].samples, std::chrono::ceil<Duration>(stretch), shares);
    }
  }
  result->warnings.push_back(fmt::format(
      "Thinned from {} samples to {}, to stay within --max-entries {}. Shares of time hold; "
      "detail below {:.3g} ms does not.",
      profile->sample_rows(), result->sample_rows(), max_entries, stretch.count() / 1e6));
  return result;
}

}  // namespace stackwire
