#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "profile/runtimes/hotspot/jvm.h"

namespace stackwire::runtimes::hotspot {

/// The code and the methods that one sample refers to. They are looked up when the sample is
/// captured, because by the time that it is unwound, a class may be unloaded or the process gone.
class CodeSnapshot {
 public:
  struct Place {
    std::shared_ptr<const CodeSite> site;
    native::UnwindInfo unwind;
  };

  /// Looks up the code at a word of a stack, which may be a return address. Returns null if there
  /// is none.
  const CodeSite* add_return_address(std::uint64_t word, Jvm& jvm);
  void add_interrupted(std::uint64_t address, Place place) { places_[address] = std::move(place); }
  void add_method(std::uint64_t address, JavaMethods& methods, std::uint64_t epoch);

  /// `place_at` and `method_at` return null for what was not found. For a caller, `address` is one
  /// before the return address.
  [[nodiscard]] const Place* place_at(std::uint64_t address) const;
  [[nodiscard]] const JavaMethod* method_at(std::uint64_t address) const;
  /// Whether the address lies in the code cache and was looked up, with or without success.
  [[nodiscard]] bool was_looked_up(std::uint64_t address) const {
    return places_.contains(address);
  }

 private:
  boost::unordered_flat_map<std::uint64_t, Place> places_;
  boost::unordered_flat_map<std::uint64_t, std::shared_ptr<const JavaMethod>> methods_;
};

}  // namespace stackwire::runtimes::hotspot
