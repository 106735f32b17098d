import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;

/**
 * Runs one short-lived class after another, until its input is closed. They all have one shape, so
 * they get each other's addresses. Only viaN() calls a class whose source file is FileN.java. As
 * an agent, it redefines one class instead of loading new ones.
 */
public class Churn extends ClassLoader {
    static volatile boolean done;
    static Instrumentation agent;

    public static class Guest implements Runnable {
        static int state = 1;

        public void run() {
            for (int i = 0; i < 1000; i++) work();
        }

        void work() {
            for (int i = 0; i < 500; i++) state ^= (state << 7) + (state >>> 3) + i;
        }
    }

    public static void premain(String options, Instrumentation instrumentation) {
        agent = instrumentation;
    }

    static void via0(Runnable guest) {
        guest.run();
    }

    static void via1(Runnable guest) {
        guest.run();
    }

    static void via2(Runnable guest) {
        guest.run();
    }

    static void turn(String template, int n) throws Exception {
        byte[] bytes = template.replace("Churn.java", "File" + n + ".java")
                .getBytes(StandardCharsets.ISO_8859_1);
        Class<?> guest = Guest.class;
        if (agent != null) agent.redefineClasses(new ClassDefinition(guest, bytes));
        else guest = new Churn().defineClass(null, bytes, 0, bytes.length);
        Runnable made = (Runnable) guest.getConstructor().newInstance();
        if (n == 0) via0(made);
        else if (n == 1) via1(made);
        else via2(made);
    }

    public static void main(String[] arguments) throws Exception {
        new Thread(() -> {
            try {
                System.in.read();
            } catch (java.io.IOException ignored) {
            }
            done = true;
        }).start();
        byte[] bytes = Files.readAllBytes(Paths.get(arguments[0], "Churn$Guest.class"));
        System.out.println("ready");
        for (int i = 0; !done; i++) {
            turn(new String(bytes, StandardCharsets.ISO_8859_1), i % 3);
            System.gc();
        }
    }
}
