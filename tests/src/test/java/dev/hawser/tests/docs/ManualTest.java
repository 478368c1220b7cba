package dev.hawser.tests.docs;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Option;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Holds the manual to the code. */
class ManualTest {
    /** What a fragment may take for granted. */
    private static final String SURROUNDINGS = """
            import module java.base;
            import dev.hawser.*;
            import dev.hawser.etcd.*;
            import dev.hawser.etcd.Member;
            import dev.hawser.interop.ceph.*;
            import dev.hawser.interop.easyrdma.*;
            import dev.hawser.micrometer.*;
            import dev.hawser.netty.*;
            import dev.hawser.testkit.*;
            import io.netty.bootstrap.*;
            import io.netty.channel.*;
            import org.junit.jupiter.api.*;
            import org.junit.jupiter.api.extension.*;
            import static org.junit.jupiter.api.Assertions.*;
            abstract class Fragment {
                Node node; Connection c, connection; Message message; Region buffer; ByteBuffer banner; Duration timeout;
                io.micrometer.core.instrument.MeterRegistry registry;
                abstract int fill(MemorySegment into);
                abstract void apply(Message message);
                abstract void resendAfter(long confirmed);
                void run() throws Exception { %s }
            }
            """;

    @Test
    void everyExampleCompiles(@TempDir Path folder) throws IOException {
        List<String> examples = Pattern.compile("(?s)```java\n(.*?)```")
                .matcher(manual())
                .results()
                .map(found -> found.group(1))
                .toList();
        assertThat(examples).hasSizeGreaterThan(10);
        for (String example : examples) {
            Path file = Files.writeString(
                    folder.resolve("Hello.java"),
                    example.startsWith("import ") ? example : SURROUNDINGS.formatted(example));
            ByteArrayOutputStream errors = new ByteArrayOutputStream();
            int status = ToolProvider.getSystemJavaCompiler()
                    .run(
                            null,
                            errors,
                            errors,
                            "-proc:none",
                            "-cp",
                            System.getProperty("java.class.path"),
                            "-d",
                            folder.toString(),
                            file.toString());
            assertThat(status).as(() -> errors.toString(StandardCharsets.UTF_8)).isZero();
        }
    }

    @Test
    void everyOptionIsListed() throws IOException {
        String page = Files.readString(Path.of("../docs/options.md"));
        assertThat(Option.all()).allSatisfy(option -> assertThat(page).contains("| `" + option.name() + "` |"));
    }

    private static String manual() throws IOException {
        StringBuilder text = new StringBuilder(Files.readString(Path.of("../README.md")));
        try (DirectoryStream<Path> pages = Files.newDirectoryStream(Path.of("../docs"), "*.md")) {
            for (Path page : pages) {
                text.append(Files.readString(page));
            }
        }
        for (String module : List.of("netty", "etcd", "interop")) {
            text.append(Files.readString(Path.of("../integrations/hawser-" + module + "/README.md")));
        }
        return text.toString();
    }
}
