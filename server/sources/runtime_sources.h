#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "profile/base/log.h"
#include "protocol/recording/source.h"
#include "server/sources/remote/address.h"

/// The sources that drive a runtime's own profiler through a socket. Each has a folder below.
namespace stackwire::remote {

class RuntimeScripts;

/// Which objects V8's heap profiler reports over the inspector. It cannot give both kinds at once.
enum class ObjectSampling : std::uint8_t { none, live, allocated };

/// Node.js, Deno, Chromium or React Native. The address is a target's websocket, or a server that
/// lists targets, of which `choice` picks one by its id or by a part of its title or URL.
std::unique_ptr<Source> cdp_source(const Address& address, std::string choice,
                                   ObjectSampling objects, std::shared_ptr<RuntimeScripts> scripts,
                                   Log log);

/// Every isolate of the Dart VM whose service is at this URL. If there are `user_tags`, only the
/// samples under them are kept. With `reads_heap`, it also gives the live bytes of each class.
std::unique_ptr<Source> dart_source(const Address& address, std::vector<std::string> user_tags,
                                    bool reads_heap, Log log);

/// Every process of a Firefox, through the perf actor of its remote debugging protocol.
std::unique_ptr<Source> firefox_source(const Address& address, Log log);

class WatchedProcess;
/// What a `Watchdog` process runs for each kind of runtime.
void watch_dart(const WatchedProcess& stackwire);
void watch_node_or_deno(const WatchedProcess& stackwire);

}  // namespace stackwire::remote
