import java.lang.reflect.Array;

/** A native method throws all the time, so a stub forwards exceptions to compiled code. */
public class Failures {
    static int failures;

    static void attempt() { Array.get(null, 0); }

    static void work() {
        for (int i = 0; i < 1_000; i++) {
            try {
                attempt();
            } catch (NullPointerException e) {
                failures++;
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        while (Turns.goOn()) work();
    }
}
