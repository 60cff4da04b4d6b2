import java.io.IOException;
import java.lang.management.ManagementFactory;

/**
 * Leaks 80 MiB, holds 128 MiB for a while, and churns through 480 MiB. It prints the bytes that the
 * JVM has counted for each. With the argument "wait", it reads a byte before and after its work.
 */
public class KnownHeap {
  static final com.sun.management.ThreadMXBean THREADS =
      (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
  static Object leaked;
  static Object held;
  static volatile Object garbage;

  static void leak() {
    byte[][] blocks = new byte[80 << 10][];
    for (int i = 0; i < blocks.length; i++) blocks[i] = new byte[1008];
    leaked = blocks;
  }

  static void peak() {
    long[][] blocks = new long[128 << 10][];
    for (int i = 0; i < blocks.length; i++) blocks[i] = new long[126];
    held = blocks;
  }

  static void churn() {
    for (int i = 0; i < 480 << 12; i++) garbage = new int[60];
  }

  static long bytesOf(Runnable work) {
    long before = THREADS.getCurrentThreadAllocatedBytes();
    work.run();
    return THREADS.getCurrentThreadAllocatedBytes() - before;
  }

  public static void main(String[] arguments) throws IOException, InterruptedException {
    boolean waits = arguments.length > 0;
    if (waits) System.out.println("ready");
    if (waits) System.in.read();
    long leak = bytesOf(KnownHeap::leak);
    long peak = bytesOf(KnownHeap::peak);
    // An object counts as held once it has survived a collection. One that follows another at once
    // can be taken together with it, so there is a later one too.
    System.gc();
    Thread.sleep(100);
    System.gc();
    long churn = bytesOf(KnownHeap::churn);
    held = null;
    System.out.printf("{\"leak\": %d, \"peak\": %d, \"churn\": %d}%n", leak, peak, churn);
    if (waits) System.in.read();
  }
}
