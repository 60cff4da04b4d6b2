// Exports the names by which CPython is known, under a file name that does not say so.
// NOLINTBEGIN(readability-identifier-naming): the names are CPython's.
extern "C" {
long PyCode_Type = 1;
long Py_Version = 2;
long PyEval_EvalFrameEx() { return PyCode_Type + Py_Version; }
}
// NOLINTEND(readability-identifier-naming)
