import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;

/**
 * Runs one class after another, for a moment each. They stay loaded, but their compiled code is
 * freed, and the next has the same shape. Only viaN() calls workN(). The arguments are the class
 * path, and a folder on it for the new classes.
 */
public class Twins {
    public static void main(String[] arguments) throws Exception {
        byte[] bytes = Files.readAllBytes(Paths.get(arguments[0], "Twin10000.class"));
        String template = new String(bytes, StandardCharsets.ISO_8859_1);
        for (int n = 10001; Turns.goOn(); n++) {
            Files.write(Paths.get(arguments[1], "Twin" + n + ".class"),
                    template.replace("10000", "" + n).getBytes(StandardCharsets.ISO_8859_1));
            Class.forName("Twin" + n);
            if (n % 8 == 0) System.gc();
        }
    }
}

class Twin10000 {
    static {
        via10000();
    }

    static void via10000() {
        for (int i = 0; i < 3000; i++) work10000(i);
    }

    static int work10000(int x) {
        for (int i = 0; i < 500; i++) x ^= (x << 7) + (x >>> 3) + i;
        return x;
    }
}
