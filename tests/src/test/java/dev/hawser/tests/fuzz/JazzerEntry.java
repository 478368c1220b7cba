package dev.hawser.tests.fuzz;

import java.util.Arrays;
import java.util.List;

/** What Jazzer calls. If it is given several targets, an input's first byte chooses among them. */
public final class JazzerEntry {
    private static List<Target> targets;

    private JazzerEntry() {}

    public static void fuzzerInitialize(String[] arguments) {
        targets =
                Arrays.stream(arguments[0].split(",", -1)).map(Target::valueOf).toList();
    }

    public static void fuzzerTestOneInput(byte[] input) throws Exception {
        if (targets.size() == 1) {
            targets.getFirst().run(input);
        } else if (input.length > 0) {
            targets.get(Byte.toUnsignedInt(input[0]) % targets.size()).run(Arrays.copyOfRange(input, 1, input.length));
        }
    }
}
