import java.util.concurrent.locks.LockSupport;

/** Has a thread wait in each way, and the given number more in a sleep under some calls. It
 * prints a line when all are blocked, and ends with its input. */
public class Waiters {
    static final Object HELD = new Object(), CONDITION = new Object();

    interface Wait {
        void run() throws InterruptedException;
    }

    static void sleeps() throws InterruptedException {
        Thread.sleep(1000000);
    }

    static void naps() throws InterruptedException {
        Thread.sleep(2);
    }

    static void enters() {
        synchronized (HELD) {
            System.exit(1);
        }
    }

    static void waits() throws InterruptedException {
        synchronized (CONDITION) {
            CONDITION.wait();
        }
    }

    static void parks() {
        LockSupport.park();
    }

    static void joins(Thread other) throws InterruptedException {
        other.join();
    }

    static void descends(int depth) throws InterruptedException {
        if (depth > 1) descends(depth - 1);
        else sleeps();
    }

    static Thread start(String name, Wait wait) {
        Thread thread = new Thread(() -> {
            try {
                for (;;) wait.run();
            } catch (InterruptedException e) {
                System.exit(1);
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    public static void main(String[] arguments) throws Exception {
        synchronized (HELD) {
            Thread sleeper = start("sleeps", Waiters::sleeps);
            Thread[] threads = new Thread[6 + Integer.parseInt(arguments[0])];
            threads[0] = sleeper;
            threads[1] = start("enters", Waiters::enters);
            threads[2] = start("waits", Waiters::waits);
            threads[3] = start("parks", Waiters::parks);
            threads[4] = start("joins", () -> joins(sleeper));
            threads[5] = start("descends", () -> descends(400));
            for (int i = 6; i < threads.length; i++) threads[i] = start("crowd", () -> descends(30));
            start("naps", Waiters::naps);
            for (Thread thread : threads)
                while (thread.getState() == Thread.State.RUNNABLE) Thread.yield();
            System.out.println("ready");
            while (System.in.read() >= 0) continue;
            System.exit(0);
        }
    }
}
