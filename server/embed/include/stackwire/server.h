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

/// A runtime's own sampler. One server thread calls `start` and `stop` alternately. If either
/// throws, the message is shown to the user who is recording.
struct RuntimeSampler {
  /// The sink must outlive the server.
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
    /// Whether to offer the process's native stacks as a target.
    bool native = false;
    /// Whether each fiber gets a track, which follows it across threads.
    bool by_fiber = false;
    /// On loopback, only the process's own user and root may connect. On other addresses, or if
    /// STACKWIRE_TOKEN is set, every request needs a token, which the URLs below then include.
    std::string host = "127.0.0.1";
    /// 0 picks a free port. The default is 9222, or a free one if that is taken.
    std::optional<std::uint16_t> port = {};
    /// Receives log messages, one line at a time, from any thread. Its exceptions are ignored. The
    /// library prints nothing itself.
    std::function<void(Severity, std::string_view)> log = {};
  };

  /// The server is listening when this returns. Throws `std::runtime_error`.
  explicit Server(const Options& options);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  /// Ends every recording and connection. No callback runs once it has returned.
  ~Server();

  /// The URL to paste into Chrome's address bar.
  [[nodiscard]] std::string devtools_url() const;
  /// The URL for a CDP client, such as puppeteer.
  [[nodiscard]] std::string websocket_url() const;
  /// The URL of the web page, which is also the base of the HTTP API.
  [[nodiscard]] std::string page_url() const;

 private:
  std::unique_ptr<embed::RunningServer> running_;
};

}  // namespace stackwire
