/** One thread computes, and another keeps stopping it for collections. It ends with its input. */
public class Paused {
    static volatile long count;

    static void spins() {
        for (;;) count++;
    }

    static void collects() throws InterruptedException {
        System.gc();
        Thread.sleep(10);
    }

    public static void main(String[] arguments) throws Exception {
        Waiters.start("spins", Paused::spins);
        Waiters.start("collects", Paused::collects);
        System.out.println("ready");
        while (System.in.read() >= 0) continue;
    }
}
