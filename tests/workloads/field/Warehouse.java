// A pool whose workers contend for one monitor, beside a pool that is idle. It prints the JVM's own
// account of the time for which they were blocked.
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
import java.util.Collections;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ThreadPoolExecutor;

public class Warehouse {
  synchronized Void reserve() throws InterruptedException {
    Thread.sleep(10);
    return null;
  }

  public static void main(String[] arguments) throws InterruptedException {
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    threads.setThreadContentionMonitoringEnabled(true);
    // An idle worker uses ForkJoinPool to block. Without this line, they would contend for the lock
    // that guards the initialization of that class.
    ForkJoinPool.commonPool();
    ((ThreadPoolExecutor) Executors.newFixedThreadPool(20, job -> new Thread(job, "spare"))).prestartAllCoreThreads();
    Callable<Void> job = new Warehouse()::reserve;
    Executors.newFixedThreadPool(4).invokeAll(Collections.nCopies(300, job));
    long blocked = 0;
    for (ThreadInfo thread : threads.dumpAllThreads(false, false)) {
      if (thread.getThreadName().startsWith("pool")) blocked += thread.getBlockedTime();
    }
    System.out.println(blocked / 1000.0);
    System.exit(0);
  }
}
