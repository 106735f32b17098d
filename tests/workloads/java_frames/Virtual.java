/** A virtual thread that yields at the bottom of a long chain of calls, which freezes the chain. */
public class Virtual {
    static final int DEPTH = 150;
    static volatile int sink;
    static volatile Object garbage;

    static void task() { for (int i = 0; i < 20; i++) even(DEPTH); }

    static void even(int n) {
        if (n > 0) odd(n - 1, 1, 2, 3, 4, 5, 6, 7);
        else bottom();
    }
    static void odd(int n, int a, int b, int c, int d, int e, int f, int g) { third(n - 1); }
    static void third(int n) { even(n - 1); }

    static void bottom() {
        for (int i = 0; i < 10; i++) {
            Thread.yield();
            work();
        }
    }
    static void work() {
        garbage = new byte[4096];
        for (int i = 0; i < 5_000; i++) sink = i;
    }

    public static void main(String[] arguments) throws Exception {
        while (Turns.goOn()) Thread.startVirtualThread(Virtual::task).join();
    }
}
