import java.util.concurrent.locks.LockSupport;
import jdk.jfr.Configuration;
import jdk.jfr.Recording;

/** Computes, allocates, contends, parks and reads, for the Flight Recorder to see. */
public class Bank {
  static final Object vault = new Object();
  static volatile Object kept;

  static void count() {
    long sum = 1;
    for (long end = System.nanoTime() + 30_000_000; System.nanoTime() < end; kept = new long[512]) {
      for (int i = 0; i < 5000; i++) sum = sum * sum % 1_000_003 + i;
      kept = sum;
    }
  }

  static void serve() {
    for (int round = 0; round < 8; round++) {
      synchronized (vault) {
        count();
      }
      LockSupport.parkNanos(25_000_000);
    }
  }

  public static void main(String[] arguments) throws Exception {
    Thread reader = new Thread(() -> {
      try {
        new java.net.ServerSocket(0, 1, java.net.InetAddress.getLoopbackAddress()).accept();
      } catch (java.io.IOException ignored) {
        // It only has to be in native code.
      }
    });
    reader.setDaemon(true);
    reader.start();
    for (int chunk = 0; chunk < 2; chunk++) {
      Thread teller = new Thread(Bank::serve, "t\u00e9ller");
      teller.start();
      serve();
      teller.join();
      // Another recording's start and stop each begin a new chunk.
      try (Recording other = new Recording(Configuration.getConfiguration("profile"))) {
        other.start();
      }
    }
  }
}
