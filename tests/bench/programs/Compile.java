import javax.tools.ToolProvider;

/** Compile FOLDER FILE...: a fixed amount of work for javac. */
public class Compile {
  public static void main(String[] args) {
    long start = System.nanoTime();
    for (int round = 0; round < 4; round++) {
      for (int i = 1; i < args.length; i++) {
        if (ToolProvider.getSystemJavaCompiler().run(null, null, null, "-nowarn", "-d", args[0], args[i]) != 0) {
          throw new IllegalStateException(args[i] + " does not compile");
        }
      }
    }
    System.out.println("took " + (System.nanoTime() - start) / 1e9);
  }
}
