// Layers SECONDS: Java, C, and Java called from the JVM's C++. It prints the CPU time of each.
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.zip.Deflater;

public class Layers {
  static final byte[] TEXT = new byte[30_000];
  static final byte[] PACKED = new byte[40_000];
  static final Deflater DEFLATER = new Deflater(9);
  static int sink = 1;

  static void in_script() {
    for (int i = 0; i < 200_000; i++) sink = sink * 33 + (sink >>> 7); // The busy line.
  }

  static void in_native() {
    DEFLATER.reset();
    DEFLATER.setInput(TEXT);
    DEFLATER.finish();
    DEFLATER.deflate(PACKED);
  }

  static int weigh() {
    for (int i = 0; i < 200_000; i++) sink = sink * 17 + (sink >>> 5);
    return sink;
  }

  static void in_callback() {
    StackWalker.getInstance().walk(frames -> weigh());
  }

  static void run(double seconds) {
    ThreadMXBean clock = ManagementFactory.getThreadMXBean();
    String[] names = {"in_script", "in_native", "in_callback"};
    Runnable[] parts = {Layers::in_script, Layers::in_native, Layers::in_callback};
    long[] slices = {13_000_000, 7_000_000, 4_000_000};
    long[] used = new long[3];
    while (used[0] + used[1] + used[2] < seconds * 1e9) {
      double scale = 0.5 + Math.random(); // Rounds of one length would fall in step with the sampler.
      for (int i = 0; i < 3; i++) {
        long start = clock.getCurrentThreadCpuTime();
        while (clock.getCurrentThreadCpuTime() < start + scale * slices[i]) parts[i].run();
        used[i] += clock.getCurrentThreadCpuTime() - start;
      }
    }
    for (int i = 0; i < 3; i++) System.out.println("part " + names[i] + " " + used[i] / 1e9);
  }

  public static void main(String[] arguments) {
    for (int i = 0; i < TEXT.length; i++) TEXT[i] = (byte) (i * i % 241);
    System.out.println("ready");
    new Thread(() -> run(Double.parseDouble(arguments[0])), "a-worker-with-a-long-name").start();
  }
}
