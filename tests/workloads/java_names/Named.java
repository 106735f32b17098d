/**
 * Has threads whose names the kernel cannot tell apart, until its input is closed. A line of input
 * makes one of them rename itself, and starts another.
 */
public class Named {
    static volatile boolean renames;
    static volatile Object garbage;

    static void start(String name, Runnable work) {
        Thread thread = new Thread(work, name);
        thread.setDaemon(true);
        thread.start();
    }

    static void spin() {
        for (int i = 0; i < 1000; i++) garbage = new int[4];
    }

    static void first() {
        while (true) spin();
    }

    static void second() {
        while (!renames) spin();
        Thread.currentThread().setName("renamed-while-it-runs");
        while (true) spin();
    }

    static void third() {
        while (true) spin();
    }

    static void rest() {
        while (true) java.util.concurrent.locks.LockSupport.park();
    }

    public static void main(String[] arguments) throws Exception {
        start("http-nio-8080-exec-1", Named::first);
        start("http-nio-8080-exec-2", Named::second);
        start("http-nio-8080-exec-idle", Named::rest);
        System.out.println("ready");
        while (System.in.read() >= 0) {
            renames = true;
            start("später-gestartet-線-🙂", Named::third);
        }
    }
}
