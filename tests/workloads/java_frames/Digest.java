import java.security.MessageDigest;

/** Spends its time in one of the stubs that only compiled code calls. */
public class Digest {
    static void work(MessageDigest digest, byte[] bytes) {
        for (int i = 0; i < 1_000; i++) digest.update(bytes, 0, bytes.length);
    }

    public static void main(String[] arguments) throws Exception {
        MessageDigest digest = MessageDigest.getInstance("SHA-256");
        byte[] bytes = new byte[1024];
        for (int i = 0; i < 30; i++) work(digest, bytes);
        while (Turns.goOn()) work(digest, bytes);
    }
}
