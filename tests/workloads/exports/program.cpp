// The linker gives this program a copy of the library's variable, which the library then uses too.
extern "C" long PyCode_Type;  // NOLINT(readability-identifier-naming): the name is CPython's.

int main() { return static_cast<int>(PyCode_Type); }
