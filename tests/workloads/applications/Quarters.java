// Quarters: gives each of four kinds of work the same CPU time, for up to 15 minutes.
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.function.IntUnaryOperator;
import java.util.zip.Deflater;

public class Quarters {
    static final IntUnaryOperator[] STEPS = {n -> n + 1, n -> n ^ 5, n -> n * 3, n -> n - 7};
    static final byte[] FROM = new byte[1 << 16], TO = new byte[1 << 16];
    static final Deflater DEFLATER = new Deflater();
    static int sum;

    static void loop() {
        for (int i = 0; i < 200_000; i++)
            sum = sum * 31 + i;
    }

    static void smallCalls() {
        for (int i = 0; i < 50_000; i++)
            sum = STEPS[i & 3].applyAsInt(sum);
    }

    static void stubs() {
        for (int i = 0; i < 100; i++)
            System.arraycopy(FROM, i, TO, 0, FROM.length - i);
    }

    static void nativeCode() {
        DEFLATER.reset();
        DEFLATER.setInput(FROM);
        DEFLATER.finish();
        sum += DEFLATER.deflate(TO);
    }

    public static void main(String[] args) {
        Runnable[] kinds = {Quarters::loop, Quarters::smallCalls, Quarters::stubs, Quarters::nativeCode};
        long[] used = new long[kinds.length];
        ThreadMXBean clock = ManagementFactory.getThreadMXBean();
        for (long end = System.nanoTime() + 900_000_000_000L; System.nanoTime() < end; ) {
            int least = 0;
            for (int i = 0; i < kinds.length; i++)
                least = used[i] < used[least] ? i : least;
            long before = clock.getCurrentThreadCpuTime();
            kinds[least].run();
            used[least] += clock.getCurrentThreadCpuTime() - before;
        }
    }
}
