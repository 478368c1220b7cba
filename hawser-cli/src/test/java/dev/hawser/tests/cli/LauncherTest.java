package dev.hawser.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LauncherTest {
    @TempDir
    Path folder;

    @Test
    void runsThroughALinkFromAnotherFolderAndBecomesTheJvm() throws Exception {
        Path link = Files.createSymbolicLink(folder.resolve("a link"), Run.LAUNCHER);
        try (Run run = Run.start("serve --listen 127.0.0.1:0", builder -> {
            builder.directory(folder.toFile()).command().set(0, link.toString());
            builder.environment().put("HAWSER_JAVA_OPTS", "-Xmx99m -XX:+UseParallelGC");
        })) {
            String address = run.address();
            assertThat(run.errors()).isEqualTo("listening on " + address + "\n");
            assertThat(run.output()).isEmpty();
            assertThat(run.process.info().command().orElseThrow()).endsWith("/bin/java");
            assertThat(Files.readString(Path.of("/proc/" + run.process.pid() + "/cmdline")))
                    .contains("-Xmx99m");
        } finally {
            Files.delete(link);
        }
    }

    @Test
    void anUnbuiltCheckoutInTheGuestSaysWhatToDo() throws Exception {
        Files.copy(Run.LAUNCHER, folder.resolve("hawser"));
        Files.createDirectory(folder.resolve("tools"));
        for (String script : List.of("tools/find-jdk", "tools/find-app", "tools/launch")) {
            Files.copy(Run.LAUNCHER.resolveSibling(script), folder.resolve(script));
        }
        try (Run run = Run.start("--version", builder -> {
            builder.command().set(0, folder.resolve("hawser").toString());
            builder.environment().put("RDMA_GUEST", "rxe");
        })) {
            assertThat(run.exits(1).errors()).hasLineCount(1).contains("not built yet", "outside");
        }
    }
}
