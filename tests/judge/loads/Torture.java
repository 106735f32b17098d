// Torture: small methods, in which prologues, epilogues and stubs are much of the time, with
// exceptions, deoptimisation, calls through native code, and classes that are unloaded.
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntUnaryOperator;

public class Torture {
    interface Shape {
        int area(int scale);
    }

    abstract static class Base implements Shape {
        abstract int edges(int depth);
    }

    static class Square extends Base {
        public int area(int scale) { return scale * scale; }
        int edges(int depth) { return depth == 0 ? 4 : 1 + SHAPES[depth % 3].edges(depth - 1); }
    }

    static class Circle extends Base {
        public int area(int scale) { return (int) (Math.pow(scale, 2.1) + Math.sin(scale)); }
        int edges(int depth) { return depth == 0 ? 0 : 2 + SHAPES[depth % 2].edges(depth - 1); }
    }

    static class Line extends Base {
        public synchronized int area(int scale) { return new int[scale % 50].length; }
        int edges(int depth) { return depth == 0 ? 1 : many(depth, 1, 2, 3, 4, 5, 6, 7, 8.0); }
    }

    public static class Plugin implements IntUnaryOperator {
        public int applyAsInt(int n) { return n < 2 ? n : applyAsInt(n - 1) + applyAsInt(n - 2); }
    }

    static final Base[] SHAPES = {new Square(), new Circle(), new Line()};
    static volatile long sink;

    static int many(int depth, int a, int b, int c, int d, int e, int f, long g, double h) {
        return SHAPES[depth % 3].edges(depth - 1) + a + b + c + d + e + f + (int) (g + h);
    }

    static void dispatch() {
        for (int i = 0; i < 6000; i++) {
            Shape shape = SHAPES[i % 3];
            sink += shape.area(i);
            sink += SHAPES[i % 3].edges(i % 12);
        }
    }

    static int fall(int depth) {
        if (depth == 0)
            throw new IllegalStateException();
        return fall(depth - 1) + 1;
    }

    static void exceptions() {
        for (int i = 0; i < 20; i++) {
            try {
                fall(i);
            } catch (IllegalStateException e) {
                sink += e.getStackTrace().length;
            }
        }
    }

    static void collections() {
        Map<String, List<Integer>> groups = new HashMap<>();
        for (int i = 0; i < 2000; i++)
            groups.computeIfAbsent("key" + i % 97, key -> new ArrayList<>()).add(i * 7919 % 1000);
        groups.values().forEach(list -> list.sort(Comparator.reverseOrder()));
        sink += groups.values().stream().flatMap(List::stream).filter(n -> n % 3 == 0).count();
        sink += Arrays.copyOf(new long[20_000], 30_000).length;
    }

    static void reflection() throws Exception {
        Method method = Torture.class.getDeclaredMethod("collections");
        method.invoke(null);
    }

    static void plugin() throws Exception {
        URL[] path = {Torture.class.getProtectionDomain().getCodeSource().getLocation()};
        try (URLClassLoader loader = new URLClassLoader(path, null)) {
            Object plugin = loader.loadClass("Torture$Plugin").getConstructor().newInstance();
            sink += ((IntUnaryOperator) plugin).applyAsInt(27);
        }
    }

    public static void main(String[] args) throws Exception {
        long end = System.nanoTime() + 900_000_000_000L;
        for (int round = 1; System.nanoTime() < end; round++) {
            dispatch();
            exceptions();
            reflection();
            if (round % 5 == 0)
                plugin();
            if (round % 300 == 0)
                System.gc();
        }
    }
}
