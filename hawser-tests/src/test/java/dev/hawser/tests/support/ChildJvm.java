package dev.hawser.tests.support;

import java.time.Duration;

/** Runs a class's {@code main} in a JVM of its own, for a test that starves or breaks that JVM. */
public final class ChildJvm {
    private ChildJvm() {}

    /** Returns the output, or fails with it. {@code setUp} is shell text, such as a {@code ulimit}. */
    public static String run(String setUp, String flags, Class<?> main, String arguments) {
        return Rig.shell(
                "%s\nexec '%s/bin/java' -ea --enable-native-access=ALL-UNNAMED %s -cp '%s' '%s' %s"
                        .formatted(
                                setUp,
                                System.getProperty("java.home"),
                                flags,
                                Rig.childClassPath(),
                                main.getName(),
                                arguments),
                Duration.ofMinutes(3));
    }
}
