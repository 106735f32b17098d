import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** Computes in main, serve and hot for the given seconds of CPU time. With a second argument it
 * prints a line once it is warm, so that it can be enabled while it runs. The property `depth`
 * puts so many more calls between main and serve. */
public class Brief {
    static volatile long sink;

    static long hot(long x) {
        for (int i = 0; i < 20000; i++) x = x * 6364136223846793005L + (x >>> 29) + i;
        return x;
    }

    static void serve() {
        for (int i = 0; i < 50; i++) sink = hot(sink);
    }

    static void descend(int depth) {
        if (depth > 0) descend(depth - 1);
        else serve();
    }

    public static void main(String[] arguments) {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        long end = threads.getCurrentThreadCpuTime() + (long) (Double.parseDouble(arguments[0]) * 1e9);
        int depth = Integer.getInteger("depth", 0);
        for (int turn = 0; threads.getCurrentThreadCpuTime() < end; turn++) {
            if (depth > 0) descend(depth - 1);
            else serve();
            if (turn == 20 && arguments.length > 1) System.out.println("ready");
        }
    }
}
