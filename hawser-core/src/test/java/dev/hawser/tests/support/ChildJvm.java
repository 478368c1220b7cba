package dev.hawser.tests.support;

import java.time.Duration;

/** Runs a class's {@code main} in a JVM of its own, for a test that starves or breaks that JVM. */
public final class ChildJvm {
    private ChildJvm() {}

    /** Returns the output, or fails with it. {@code setUp} is shell text, such as a {@code ulimit}. */
    public static String run(String setUp, String flags, Class<?> main, String arguments) {
        return run(setUp, flags, Rig.childClassPath(), main, arguments);
    }

    /** Like {@link #run}, with the libraries that it leaves out, such as Netty. */
    public static String runWithLibraries(String flags, Class<?> main, String arguments) {
        return run("", flags, System.getProperty("java.class.path"), main, arguments);
    }

    private static String run(String setUp, String flags, String classPath, Class<?> main, String arguments) {
        return Rig.shell(
                "%s\nexec '%s/bin/java' -ea --enable-native-access=ALL-UNNAMED %s -cp '%s' '%s' %s"
                        .formatted(setUp, System.getProperty("java.home"), flags, classPath, main.getName(), arguments),
                Duration.ofMinutes(3));
    }
}
