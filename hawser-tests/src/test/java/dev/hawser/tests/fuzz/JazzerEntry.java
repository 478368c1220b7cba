package dev.hawser.tests.fuzz;

/** What Jazzer calls. */
public final class JazzerEntry {
    private static Target target;

    private JazzerEntry() {}

    public static void fuzzerInitialize(String[] arguments) {
        target = Target.valueOf(arguments[0]);
    }

    public static void fuzzerTestOneInput(byte[] input) throws Exception {
        target.run(input);
    }
}
