// Allocates, sorts, hashes, throws and calls through interfaces, so that the interpreter, both
// compilers, the stubs and the collector all run. Its argument is the main thread's CPU seconds.
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

public class Shop {
    static long total;

    static long price(int seed, long[] history) {
        for (int i = 0; i < 20000; i++) {
            history[i & 63] = history[(i + 1) & 63] * 31 + seed;
        }
        return history[0];
    }

    static void takeStock(int seed) {
        Map<String, Integer> stock = new HashMap<>();
        for (int i = 0; i < 300; i++) {
            stock.merge("item" + (i * seed) % 211, 1, Integer::sum);
        }
        List<String> names = new ArrayList<>(stock.keySet());
        names.sort((a, b) -> b.compareTo(a));
        try {
            total += Integer.parseInt(names.get(0));
        } catch (NumberFormatException e) {
            total += names.stream().mapToInt(String::length).sum();
        }
    }

    public static void main(String[] arguments) throws Exception {
        var clock = ManagementFactory.getThreadMXBean();
        System.out.println("ready");
        System.in.readAllBytes();
        double end = clock.getCurrentThreadCpuTime() + Double.parseDouble(arguments[0]) * 1e9;
        for (int seed = 1; clock.getCurrentThreadCpuTime() < end; seed++) {
            // Each gets half of the time, however far the compilers have come with it.
            long start = clock.getCurrentThreadCpuTime();
            takeStock(seed);
            long until = 2 * clock.getCurrentThreadCpuTime() - start;
            do {
                total += price(seed, new long[64]);
            } while (clock.getCurrentThreadCpuTime() < until);
        }
    }
}
