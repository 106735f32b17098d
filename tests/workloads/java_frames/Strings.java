import java.nio.charset.StandardCharsets;

/** Spends its time in the intrinsics that C2 writes into a method. Some move the stack pointer. */
public class Strings {
    static final String[] TEXTS = new String[4096];
    static final char[] CHARS = new char[200];
    static int sum;

    static void compare(String a, String b) { sum += a.compareTo(b); }
    static void find(String a, String b) { sum += a.indexOf(b); }
    static void findConstant(String a) { sum += a.indexOf("ab.") + a.indexOf("aaaaaaaaaaaaaaaaaaaab"); }
    static void compress(int n) { sum += new String(CHARS, 0, n).length(); }
    static void encode(String a, String b) {
        sum += a.getBytes(StandardCharsets.UTF_8).length + (a.equals(b) ? 1 : 0);
    }

    static void work() {
        for (int i = 0; i + 8 < TEXTS.length; i++) {
            String a = TEXTS[i], b = TEXTS[i + 1 + i % 7];
            compare(a, b);
            find(a, b);
            find(b, a);
            findConstant(a);
            compress(i % CHARS.length);
            encode(a, b);
        }
    }

    public static void main(String[] arguments) throws Exception {
        java.util.Arrays.fill(CHARS, 'a');
        java.util.Random random = new java.util.Random(1);
        for (int i = 0; i < TEXTS.length; i++) {
            int n = random.nextInt(random.nextBoolean() ? 12 : CHARS.length);
            TEXTS[i] = new String(CHARS, 0, n) + "ab.\u20ac".charAt(random.nextInt(4));
        }
        for (int i = 0; i < 20; i++) work();
        while (Turns.goOn()) work();
    }
}
