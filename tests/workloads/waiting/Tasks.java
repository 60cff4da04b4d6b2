// Threads that time their own waits, as the tasks of tasks.py do: Tasks SECONDS MODE
// With the mode `virtual` they are virtual threads. With `deadlock`, two of them are stuck.
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.locks.ReentrantLock;

public class Tasks {
  static final class Shelf {}

  interface Step {
    void run() throws Exception;
  }

  static final ReentrantLock TILL = new ReentrantLock();
  static final Shelf SHELF = new Shelf();
  static ThreadFactory threads = Thread::new;
  static long rounds;

  static void work(long milliseconds) {
    long end = System.nanoTime() + milliseconds * 1_000_000;
    while (System.nanoTime() < end) Math.log(end);
  }

  static void order(Socket supplier) throws Exception {
    supplier.getOutputStream().write(0);
    supplier.getInputStream().read();
  }

  static void count_coins() throws Exception {
    Thread.sleep(50);
  }

  static void fill_shelf() {
    work(20);
  }

  static void queue_at_till() {
    TILL.lock();
    TILL.unlock();
  }

  static void queue_at_shelf() {
    synchronized (SHELF) {
      work(0);
    }
  }

  static void take_a_break() throws Exception {
    Thread.sleep(30);
  }

  static Thread start(String name, String place, Step before, Step wait) {
    Thread thread = threads.newThread(() -> {
      try {
        long waited = 0;
        for (long i = 0; i < rounds; i++) {
          before.run();
          long start = System.nanoTime();
          wait.run();
          waited += System.nanoTime() - start;
        }
        if (place != null) System.out.println("wait " + place + " " + waited / 1e9);
      } catch (Exception error) {
        throw new IllegalStateException(error);
      }
    });
    thread.setName(name);
    thread.start();
    return thread;
  }

  static void deadlock() throws Exception {
    Shelf[] aisle = {SHELF};
    TILL.lock();
    start("stocker", null, () -> {}, () -> {
      synchronized (aisle) {
        queue_at_till();
      }
    });
    while (!TILL.hasQueuedThreads()) Thread.sleep(1);
    System.out.println("stuck");
    synchronized (aisle) {
      queue_at_shelf();
    }
  }

  public static void main(String[] arguments) throws Exception {
    rounds = 10 * Long.parseLong(arguments[0]);
    if (arguments[1].equals("deadlock")) deadlock();
    ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
    System.out.println("supplier " + server.getLocalPort());
    Socket supplier = new Socket(server.getInetAddress(), server.getLocalPort());
    Socket served = server.accept();
    start("supplier", null, () -> served.getInputStream().read(), () -> {
      Thread.sleep(70);
      served.getOutputStream().write(0);
    });
    if (arguments[1].equals("virtual")) {
      // Reflection lets older versions compile this file.
      Object builder = Thread.class.getMethod("ofVirtual").invoke(null);
      threads = (ThreadFactory) Class.forName("java.lang.Thread$Builder").getMethod("factory").invoke(builder);
    }
    SynchronousQueue<Boolean> tillOpened = new SynchronousQueue<>(), shelfOpened = new SynchronousQueue<>();
    Thread[] all = {
      start("buyer", "order", () -> {}, () -> order(supplier)),
      start("customer", "queue_at_till", tillOpened::take, Tasks::queue_at_till),
      start("browser", "queue_at_shelf", shelfOpened::take, Tasks::queue_at_shelf),
      start("cashier", "take_a_break", () -> {
        TILL.lock();
        tillOpened.put(true);
        count_coins();
        TILL.unlock();
        synchronized (SHELF) {
          shelfOpened.put(true);
          fill_shelf();
        }
      }, Tasks::take_a_break)};
    for (Thread thread : all) thread.join();
  }
}
