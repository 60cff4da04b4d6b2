// Stacks MODE: repeats one kind of stack for a minute, for the replays. It compiles with JDK 8.
import java.io.DataInputStream;
import java.io.InputStream;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import java.util.zip.CRC32;
import java.util.zip.Deflater;

public class Stacks {
  static final byte[] TEXT = new byte[60_000];
  static final byte[] COPY = new byte[70_000];
  static final Deflater DEFLATER = new Deflater(9);
  public static volatile long sink;

  static long step(long value, int i) {
    return value * 31 + (value >>> 7) + i;
  }

  static void spin(int rounds) {
    long value = sink;
    for (int i = 0; i < rounds; i++) value = step(value, i);
    sink = value;
  }

  static void compress() {
    DEFLATER.reset();
    DEFLATER.setInput(TEXT);
    DEFLATER.finish();
    DEFLATER.deflate(COPY);
  }

  static void intrinsics(CRC32 checksum) {
    System.arraycopy(TEXT, 1, COPY, 0, TEXT.length - 1);
    checksum.update(COPY);
  }

  static void tiers() {
    for (int i = 0; i < 100; i++) spin(10_000);
    compress();
    for (int i = 0; i < 300; i++) intrinsics(new CRC32());
  }

  static void recurse(int depth) {
    if (depth > 0) recurse(depth - 1);
    else for (int i = 0; i < 1000; i++) spin(100_000);
  }

  /** After the pause only the innermost frames are on the stack, and the others on the heap. */
  static void query() {
    LockSupport.parkNanos(100_000);
    for (int i = 0; i < 100; i++) spin(100_000);
  }

  static void render() {
    for (int i = 0; i < 100; i++) spin(100_000);
  }

  static void serve(int depth) {
    if (depth > 0) {
      serve(depth - 1);
      return;
    }
    for (int i = 0; i < 1000; i++) {
      query();
      render();
    }
  }

  /** Loads, runs and unloads a copy of RuleX under another name. */
  static void runRule(char digit) throws Exception {
    InputStream file = Stacks.class.getResourceAsStream("RuleX.class");
    byte[] template = new byte[file.available()];
    new DataInputStream(file).readFully(template);
    byte[] bytes = new String(template, "ISO-8859-1").replace("RuleX", "Rule" + digit).getBytes("ISO-8859-1");
    java.lang.reflect.Constructor<?> constructor = new ClassLoader() {
      final Class<?> rule = defineClass(null, bytes, 0, bytes.length);
    }.rule.getDeclaredConstructor();
    constructor.setAccessible(true);
    ((Runnable) constructor.newInstance()).run();
  }

  static void repeat(Runnable work) {
    for (long end = System.nanoTime() + 60_000_000_000L; System.nanoTime() < end; ) work.run();
  }

  public static void main(String[] arguments) throws Exception {
    for (int i = 0; i < TEXT.length; i++) TEXT[i] = (byte) (i * i % 241);
    switch (arguments[0]) {
      case "tiers":
        new Thread(() -> repeat(Stacks::tiers), "a-worker-with-a-long-name-\u03bb").start();
        break;
      case "deep":
        repeat(() -> recurse(3000));
        break;
      case "virtual":
        Executor virtual = (Executor) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        virtual.execute(() -> repeat(() -> serve(200)));
        Thread.sleep(60_000);
        break;
      case "unload":
        for (int i = 0; i < 200; i++) {
          runRule((char) ('0' + i % 10));
          System.gc();
        }
    }
  }
}

class RuleX implements Runnable {
  public void run() {
    for (long end = System.nanoTime() + 200_000_000; System.nanoTime() < end; ) {
      for (int i = 0; i < 10_000; i++) Stacks.sink += i;
    }
  }
}
