package dev.hawser.internal.fabric.linux;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.internal.fabric.Fabric;
import dev.hawser.internal.fabric.FabricException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** What {@link LinuxFabric#open} does in a fresh JVM. */
@EnabledOnOs(OS.LINUX)
class OpeningTest {
    @TempDir
    Path folder;

    static final class Opener {
        private Opener() {}

        public static void main(String[] args) throws IOException {
            for (int attempt = 0; attempt < 2; attempt++) {
                try {
                    Fabric fabric = LinuxFabric.open();
                    fabric.openPoller().close();
                    System.out.println("loaded " + verbsLoaded());
                    fabric.verbs();
                } catch (FabricException e) {
                    System.out.println(e.getMessage());
                }
            }
        }

        private static boolean verbsLoaded() throws IOException {
            return Files.readString(Path.of("/proc/self/maps")).contains("libibverbs");
        }
    }

    @Test
    void libibverbsIsLoadedOnlyWhenAskedFor() throws Exception {
        assertThat(open("--enable-native-access=ALL-UNNAMED")).containsSubsequence("loaded false", "loaded true");
    }

    @Test
    void deniedNativeAccessNamesTheOptionEveryTime() throws Exception {
        assertThat(open("--illegal-native-access=deny"))
                .hasSize(2)
                .allMatch(line -> line.endsWith("start the JVM with --enable-native-access=ALL-UNNAMED"));
    }

    @Test
    void anotherArchitectureIsRefusedByName() throws Exception {
        assertThat(open("-Dos.arch=s390x")).hasSize(2).allMatch(line -> line.endsWith("not Linux on s390x"));
    }

    @Test
    void anotherSystemIsRefusedByName() throws Exception {
        assertThat(open("-Dos.name=FreeBSD")).hasSize(2).allMatch(line -> line.contains("not FreeBSD on"));
    }

    private List<String> open(String option) throws Exception {
        return Programs.java(folder, option, Opener.class).lines().toList();
    }
}
