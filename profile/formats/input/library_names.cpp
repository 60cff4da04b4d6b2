#include <map>

#include "profile/formats/input/options.h"
#include "profile/native/resolve/binary.h"

namespace stackwire::native {
namespace {

class LibraryNames {
 public:
  explicit LibraryNames(std::shared_ptr<const FileAccess> files) : options_{std::move(files)} {}

  std::string name(const LibraryAddress& address) {
    const auto [entry, added] =
        libraries_.try_emplace({std::string(address.path), std::string(address.build_id)});
    Library& library = entry->second;
    if (added) open(library, entry->first.first, address.build_id);
    return library.binary
               ? library.binary->symbol_at(LinkAddress{raw(library.base) + address.offset})
               : "";
  }

 private:
  struct Library {
    LinkAddress base{};
    std::optional<Binary> binary;
  };

  void open(Library& library, const std::string& path, std::string_view build_id) {
    std::unique_ptr<ElfFile> elf = find_binary(path, std::string(build_id), *options_.files);
    if (!elf) return;
    library.base = elf->base_address();
    library.binary.emplace(options_, Binary::Origin{path}, std::move(elf), nullptr);
  }

  SymbolOptions options_;
  std::map<std::pair<std::string, std::string>, Library> libraries_;
};

}  // namespace

std::function<std::string(const LibraryAddress&)> library_namer(
    std::shared_ptr<const FileAccess> files) {
  return [names = std::make_shared<LibraryNames>(std::move(files))](const LibraryAddress& address) {
    return names->name(address);
  };
}

}  // namespace stackwire::native
