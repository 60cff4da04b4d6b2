#include "tests/fuzz/targets.h"

#include <fstream>
#include <sstream>

#include "profile/base/error.h"
#include "profile/base/scanning.h"
#include "profile/base/text.h"
#include "profile/formats/formats.h"
#include "profile/formats/source_map/source_map.h"
#include "profile/native/resolve/address_space.h"
#include "profile/native/resolve/binary.h"
#include "profile/query/diff.h"
#include "profile/query/downsample.h"
#include "profile/query/fibers.h"
#include "profile/query/flame_graph.h"
#include "profile/render/report_text.h"
#include "protocol/connection.h"
#include "protocol/recording/recording.h"
#include "server/sources/dial_in/runtime_connection.h"

namespace stackwire::fuzz {
namespace {

void promise(bool kept, const char* what) {
  if (!kept) throw std::logic_error(what);
}

/// The binaries that the recordings of ARM devices name.
class DeviceFiles final : public native::FileAccess {
  native::FileImages candidates(int /*pid*/, const std::string& path,
                                std::uint64_t /*inode*/) const override {
    if (!path.starts_with("/data/test/")) return {};
    std::ostringstream content;
    content << std::ifstream(STACKWIRE_FIXTURES "/arm/" + std::string(file_name(path))).rdbuf();
    native::FileImages found;
    found.push_back(std::make_unique<native::FileImage>(Bytes::from(content.str())));
    return found;
  }
};

/// One use for each input, chosen by its length, leaves most of the time to the reader.
void use_profile(const Profile& profile, std::size_t choice) {
  for (const Thread& thread : profile.threads) {
    for (const Samples& samples : thread.streams) {
      Timestamp free_from = profile.start();
      for (const Sample sample : samples) {
        promise(sample.time >= free_from && sample.end() <= profile.end(),
                "a sample is out of place");
        free_from = sample.end();
      }
    }
  }
  const std::span<const OutputFormat> formats = output_formats();
  choice %= formats.size() + 3;
  if (choice < formats.size()) {
    formats[choice].write(profile).join();
  } else if (choice == formats.size()) {
    report_table(make_report(profile), SIZE_MAX);
  } else if (choice == formats.size() + 1) {
    if (const auto downsampled = downsample(profile, 3)) make_diff(profile, *downsampled);
  } else {
    make_flame_graph(profile, nullptr, {});
  }
}

void read_any_profile(std::string_view input) {
  ReadOptions options;
  options.symbols.files = std::make_shared<DeviceFiles>();
  use_profile(read_profile("input", Bytes::from(std::string(input)), options), input.size());
}

Profile script_profile() {
  ProfileBuilder builder;
  const ThreadIndex thread = builder.thread(builder.process(1), 1, Pacing::observed);
  for (std::int32_t i = 0; i < 8; ++i) {
    const FunctionId frame = builder.function(
        {.name = "f", .url = i < 6 ? "file:///app.js" : "", .line = i % 3, .column = i * 7});
    builder.add_sample(thread, {.time = Timestamp(std::chrono::milliseconds(i)),
                                .stack = builder.stack(StackId::idle, frame, i)});
  }
  return std::move(builder).finish();
}

void apply_source_map(std::string_view input) {
  const std::array maps = {SourceMap::parse("app.js.map", Bytes::from(std::string(input)))};
  with_sources_restored(script_profile(), maps);
}

/// Names and unwinds addresses all over a binary, with the file's own bytes as the stack.
void walk_binary(std::string_view input) {
  using namespace native;
  std::unique_ptr<ElfFile> elf =
      ElfFile::open(std::make_unique<FileImage>(Bytes::from(std::string(input))));
  if (!elf || elf->arch() == Arch::unknown) return;
  const Arch arch = elf->arch();
  Binary binary({}, {.path = "/input"}, std::move(elf), nullptr);
  AddressSpace memory;
  memory.map({ProcessAddress{0}, ProcessAddress{input.size()}, FileOffset{0}, &binary});
  for (std::uint64_t offset = 0; offset < std::min<std::size_t>(input.size(), 8192); offset += 22) {
    binary.names(FileOffset{offset});
    Registers registers;
    for (std::uint8_t i = 0; i < Registers::kCount; ++i) registers.set(i, offset);
    std::vector<WalkedFrame> frames;
    unwind(arch, registers, input.substr(offset), memory, frames);
  }
}

/// Each line is a message.
void speak_cdp(std::string_view input) {
  Service service{.targets = {file_target("file", script_profile())}};
  cdp::Connection connection(service, input.size() % 2 == 0 ? nullptr : &service.targets.front());
  while (!input.empty()) {
    if (const auto work = connection.receive(take_until(input, '\n'))) work->block_and_run();
    promise(connection.next_message().has_value(), "a message got no reply");
    while (connection.next_message()) {
    }
  }
}

void dial_in_to_a_recording(std::string_view input) {
  Service service{.targets = with_all_sources({}, /*more_may_come=*/true)};
  dial_in::Runtimes runtimes(service);
  Recording recording(service, service.targets.front(), service.interval);
  {
    dial_in::RuntimeConnection connection(runtimes);
    while (!input.empty()) {
      const std::size_t targets = service.targets.size();
      connection.receive(take_until(input, '\n'));
      // After its hello, a runtime is asked to start.
      while (!connection.next_message() && service.targets.size() > targets)
        std::this_thread::yield();
    }
  }
  use_profile(by_fiber(*std::move(recording).finish()), 0);
}

}  // namespace

void run_target(std::string_view target, std::string_view input) {
  try {
    if (target == "source-map") {
      apply_source_map(input);
    } else if (target == "elf") {
      walk_binary(input);
    } else if (target == "dial-in") {
      dial_in_to_a_recording(input);
    } else if (target == "cdp") {
      speak_cdp(input);
    } else {
      read_any_profile(input);
    }
  } catch (const Error& refusal) {
    promise(*refusal.what() != '\0', "a refusal has no message");
  }
}

}  // namespace stackwire::fuzz
