import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.security.MessageDigest;

/**
 * Spends its time between methods rather than in them. A method's name is its caller's with one
 * more part, so any frame that is skipped, doubled or made up shows. The arguments are the JNI
 * library, and the parts to run if not all.
 */
public class Graph {
    static volatile int sink;
    static final Object[] FROM = new Object[64], TO = new String[64];
    static final byte[] BYTES = new byte[2048];
    static final RuntimeException FAILURE = new RuntimeException();
    static MethodHandle handle;
    static MessageDigest digest;

    static int tiny(int i) { return tiny_a(i) + tiny_b(i, 1, 2, 3, 4, 5, 6, 7, 8.0); }
    static int tiny_a(int i) { return tiny_a_a(i) + 1; }
    static int tiny_a_a(int i) { return tiny_a_a_a(i) + 1; }
    static int tiny_a_a_a(int i) { return i; }
    static int tiny_b(int a, int b, int c, int d, int e, int f, int g, long h, double i) {
        return tiny_b_cold(a, b, c, d, e, f, g, h) + 1;
    }
    /** The tests keep this one interpreted, so that adapters run. */
    static int tiny_b_cold(int a, int b, int c, int d, int e, int f, int g, long h) {
        int local = a + g, other = local + b;
        return tiny_b_cold_a(other, b, c, d, e, f, g, h);
    }
    static int tiny_b_cold_a(int a, int b, int c, int d, int e, int f, int g, long h) { return a + g; }

    interface Face { int many_face(); }
    abstract static class Base implements Face { abstract int many_virtual(); }
    static class One extends Base {
        public int many_face() { return 1; }
        int many_virtual() { return 1; }
    }
    static class Two extends Base implements Cloneable {
        public int many_face() { return 2; }
        int many_virtual() { return 2; }
    }
    static class Three extends Base implements java.io.Serializable, Cloneable {
        public int many_face() { return 3; }
        int many_virtual() { return 3; }
    }
    static final Base[] BASES = {new One(), new Two(), new Three()};
    static final Face[] FACES = BASES;

    static int many(int i) {
        return BASES[i % 3].many_virtual() + FACES[i % 3].many_face() + many_check(BASES[i % 3]);
    }
    static int many_check(Object o) {
        return (o instanceof Cloneable ? 1 : 0) + (o instanceof java.io.Serializable ? 1 : 0);
    }

    static int stubs(int i) {
        return stubs_copy(i) + stubs_math(i) + (i % 64 == 0 ? stubs_hash() : 0);
    }
    static int stubs_copy(int i) {
        FROM[i % 64] = "text";
        System.arraycopy(FROM, 0, TO, 0, 1 + i % 64);
        System.arraycopy(BYTES, 0, BYTES, 1024, i % 1024);
        return 1;
    }
    static int stubs_math(int i) {
        return (int) (Math.log(i + 1) + Math.pow(i, 1.5) + Math.sin(i) + System.nanoTime() + i * 1e30);
    }
    static int stubs_hash() {
        digest.update(BYTES, 0, 256);
        return 1;
    }

    static final Object[][] OLD = new Object[1 << 14][];
    static int heap(int i) { return heap_store(i * 7919 & OLD.length - 1, new Object[8]); }
    static int heap_store(int i, Object[] young) {
        Object[] old = OLD[i];
        OLD[i] = young;
        return old == null ? 0 : old.length;
    }

    static int fail(int i) {
        try {
            return i % 8 == 0 ? fail_a(i) : 0;
        } catch (RuntimeException e) {
            return 1;
        }
    }
    static int fail_a(int i) { return fail_a_a(i % 2048 == 0 ? null : BYTES) + 1; }
    static int fail_a_a(byte[] bytes) {
        if (bytes.length > 0) throw FAILURE;
        return 0;
    }

    static synchronized int locked(int i) { return locked_a(i); }
    static synchronized int locked_a(int i) { return i; }

    static int handles(int i) throws Throwable { return (int) handle.invokeExact(i); }
    static int handles_a(int i) { return i; }

    static int jni(int i) { return i % 8 == 0 ? jni_out(i) : jni_empty(i); }
    static native int jni_empty(int i);
    static native int jni_out(int i);
    static int jni_out_back(int i) { return jni_out_back_a(i) + 1; }
    static int jni_out_back_a(int i) { return i; }

    /** Compiled code takes the target for a constant, so changing it deoptimises the callers. */
    static final java.lang.invoke.MutableCallSite SITE =
        new java.lang.invoke.MutableCallSite(MethodHandles.constant(int.class, 0));
    static final MethodHandle CONSTANT = SITE.dynamicInvoker();
    static int nRounds;
    static int storm(int i) throws Throwable { return (int) CONSTANT.invokeExact() + storm_a(i); }
    static int storm_a(int i) throws Throwable { return (int) CONSTANT.invokeExact() + storm_a_a(i); }
    static int storm_a_a(int i) {
        if (i == 0 && ++nRounds % 5 == 0) {
            SITE.setTarget(MethodHandles.constant(int.class, sink & 1));
            for (int j = 0; j < 200_000; j++) sink = j;
        }
        return i;
    }

    static void run(String part) throws Throwable {
        int kind = java.util.Arrays.asList(PARTS).indexOf(part), sum = 0;
        for (int i = 0; i < 4_096; i++) {
            switch (kind) {
            case 0: sum += tiny(i); break;
            case 1: sum += many(i); break;
            case 2: sum += stubs(i); break;
            case 3: sum += heap(i); break;
            case 4: sum += fail(i); break;
            case 5: sum += locked(i); break;
            case 6: sum += handles(i); break;
            case 7: sum += jni(i); break;
            default: sum += storm(i);
            }
        }
        sink = sum;
    }

    static final String[] PARTS = {
        "tiny", "many", "stubs", "heap", "fail", "locked", "handles", "jni", "storm"
    };

    public static void main(String[] arguments) throws Throwable {
        System.load(arguments[0]);
        digest = MessageDigest.getInstance("SHA-256");
        handle = MethodHandles.lookup().findStatic(
            Graph.class, "handles_a", MethodType.methodType(int.class, int.class));
        String[] parts = arguments.length > 1 ? arguments[1].split(",") : PARTS;
        long[] spentNs = new long[parts.length];
        while (Turns.goOn()) {
            if (Turns.hasJustBegun) spentNs = new long[parts.length];
            int least = 0;
            for (int i = 0; i < parts.length; i++)
                if (spentNs[i] < spentNs[least]) least = i;
            long startNs = Turns.threadNs();
            run(parts[least]);
            spentNs[least] += Turns.threadNs() - startNs;
        }
    }
}
