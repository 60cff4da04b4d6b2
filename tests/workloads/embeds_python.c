// Runs a Python file. Linked without -pie, it holds copies of two variables of libpython.
extern char PyCode_Type[], _PyRuntime[];
int Py_BytesMain(int argc, char** argv);

void* volatile used;

int main(int argc, char** argv) {
  used = PyCode_Type;
  used = _PyRuntime;
  return Py_BytesMain(argc, argv);
}
