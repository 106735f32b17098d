// Compile OUTPUT SOURCE...: runs javac on those files again and again, for up to 15 minutes.
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import javax.tools.ToolProvider;

public class Compile {
    public static void main(String[] args) {
        List<String> words = new ArrayList<>(Arrays.asList("-g", "-encoding", "UTF-8", "-d"));
        words.addAll(Arrays.asList(args));
        for (long end = System.nanoTime() + 900_000_000_000L; System.nanoTime() < end; ) {
            String[] command = words.toArray(new String[0]);
            if (ToolProvider.getSystemJavaCompiler().run(null, null, null, command) != 0)
                System.exit(1);
        }
    }
}
