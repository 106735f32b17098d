import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;

/** Like stacks/turns.h: prints an empty line, and works for the CPU seconds on each line read. */
final class Turns {
    private static final BufferedReader INPUT = new BufferedReader(new InputStreamReader(System.in));
    private static long endNs;
    static boolean hasJustBegun;

    private static long cpuNs() {
        return ((com.sun.management.OperatingSystemMXBean)
                ManagementFactory.getOperatingSystemMXBean()).getProcessCpuTime();
    }

    static long threadNs() { return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime(); }

    /** Waits for a turn if the last is over. Returns false at the end of the input. */
    static boolean goOn() throws IOException {
        hasJustBegun = cpuNs() >= endNs;
        if (!hasJustBegun) return true;
        System.out.println();
        String line = INPUT.readLine();
        if (line == null) return false;
        endNs = cpuNs() + (long) (Double.parseDouble(line) * 1e9);
        return true;
    }
}
