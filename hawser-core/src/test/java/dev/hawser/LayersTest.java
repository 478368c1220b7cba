package dev.hawser;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** Holds the source to the architecture page: dependencies point down, and only the Linux fabric leaves the JVM. */
class LayersTest {
    private static final Path INTERNAL = Path.of("src/main/java/dev/hawser/internal");

    @Test
    void eachPackageUsesOnlyThoseBelowItInTheManual() throws IOException {
        List<List<String>> layers = Files.readAllLines(Path.of("../docs/architecture.md")).stream()
                .filter(line -> line.startsWith("| `"))
                .map(line -> matches("`([a-z]+)`", line.substring(0, line.indexOf('|', 1))))
                .toList();
        for (Path file : sources()) {
            String own = INTERNAL.relativize(file).getName(0).toString();
            List<String> allowed = new ArrayList<>(List.of(own));
            assertThat(layers).as("the manual names %s", own).anyMatch(layer -> layer.contains(own));
            layers.stream().dropWhile(layer -> !layer.contains(own)).skip(1).forEach(allowed::addAll);
            assertThat(matches("import dev\\.hawser\\.internal\\.([a-z]+)", Files.readString(file)))
                    .as("%s", file)
                    .isSubsetOf(allowed);
        }
    }

    @Test
    void theIntegrationsUseNothingInternal() throws IOException {
        try (var files = Files.walk(Path.of("../integrations"))) {
            List<Path> sources = files.filter(file -> file.toString().matches(".*/src/main/.*\\.java"))
                    .toList();
            assertThat(sources).isNotEmpty();
            for (Path file : sources) {
                assertThat(Files.readString(file)).as("%s", file).doesNotContain("dev.hawser.internal");
            }
        }
    }

    @Test
    void onlyTheLinuxFabricMakesForeignCalls() throws IOException {
        for (Path file : sources()) {
            if (!file.startsWith(INTERNAL.resolve("fabric/linux"))) {
                assertThat(Files.readString(file)).as("%s", file).doesNotContain("Linker", "SymbolLookup");
            }
        }
    }

    @Test
    void onlyOneClassOutsideTheLinuxFabricReachesMemoryByAddress() throws IOException {
        for (Path file : sources()) {
            if (!file.startsWith(INTERNAL.resolve("fabric/linux")) && !file.endsWith("memory/Unchecked.java")) {
                assertThat(Files.readString(file)).as("%s", file).doesNotContain(".reinterpret(");
            }
        }
    }

    private static List<String> matches(String pattern, String text) {
        return Pattern.compile(pattern)
                .matcher(text)
                .results()
                .map(match -> match.group(1))
                .toList();
    }

    private static List<Path> sources() throws IOException {
        try (var files = Files.walk(INTERNAL)) {
            return files.filter(Files::isRegularFile).toList();
        }
    }
}
