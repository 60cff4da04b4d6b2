#pragma once

#include <stackwire/samples.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace stackwire {

namespace embed {
struct RunningServer;
}

/// A runtime's own sampler. One thread of the server calls `start` and `stop`, in turn. What either
/// throws is shown to the person who records.
struct RuntimeSampler {
  /// It must outlive the server.
  SampleSink* sink = nullptr;
  /// Must make the sampler add a sample of each thread about this often.
  std::function<void(std::chrono::nanoseconds interval)> start = {};
  /// Must stop the sampler, and add its last samples before it returns.
  std::function<void()> stop = {};
};

/// Lets DevTools and scripts record this process. It works on threads of its own, and samples only
/// during a recording.
class Server {
 public:
  enum class Severity : std::uint8_t { debug, info, warning, error };

  struct Options {
    /// Each runtime is offered to clients as a target that they can record.
    std::vector<RuntimeSampler> runtimes = {};
    /// Whether the process's native stacks are a target.
    bool native = false;
    /// Whether each fiber gets a track, which follows it across threads.
    bool by_fiber = false;
    /// On loopback, only the process's own user and root are let in. Beyond it, or if
    /// STACKWIRE_TOKEN is set, every request needs a token, which the URLs below then carry.
    std::string host = "127.0.0.1";
    /// 0 picks a free port. The default is 9222, or a free one if that is taken.
    std::optional<std::uint16_t> port = {};
    /// Is given one line at a time, from any thread. What it throws is ignored. Nothing else is
    /// printed.
    std::function<void(Severity, std::string_view)> log = {};
  };

  /// It is listening when this returns. Throws `std::runtime_error`.
  explicit Server(const Options& options);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  /// Ends every recording and connection. No callback runs once it has returned.
  ~Server();

  /// To paste into Chrome's address bar.
  [[nodiscard]] std::string devtools_url() const;
  /// For a CDP client, such as puppeteer.
  [[nodiscard]] std::string websocket_url() const;
  /// The page, with the HTTP API below it.
  [[nodiscard]] std::string page_url() const;

 private:
  std::unique_ptr<embed::RunningServer> running_;
};

}  // namespace stackwire
