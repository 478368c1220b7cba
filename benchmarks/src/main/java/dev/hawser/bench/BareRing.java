package dev.hawser.bench;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The floor for shared memory: a ring in C between two spinning processes, with no checks, no sleep and no flow control but its size. */
record BareRing(String test, int size, Metric metric) implements Contender {
    private static @Nullable Path program;

    @Override
    public String name(Site site) {
        return "Bare C ring";
    }

    @Override
    public Sample run(Site site, Settings settings) throws IOException, InterruptedException {
        try (Child ring =
                Child.start(List.of(compiled(settings).toString(), test, "" + size, "" + settings.seconds()))) {
            return new Sample(metric.of(Double.parseDouble(ring.finish(settings.limit())), size), 0, Map.of());
        }
    }

    private static Path compiled(Settings settings) throws IOException, InterruptedException {
        if (program == null) {
            Path output = Files.createTempFile("bare-ring", "");
            output.toFile().deleteOnExit();
            try (InputStream source = Objects.requireNonNull(BareRing.class.getResourceAsStream("bare-ring.c"));
                    Child gcc = Child.start(
                            List.of("gcc", "-O2", "-Wall", "-Werror", "-o", output.toString(), "-x", "c", "-"))) {
                gcc.tell(new String(source.readAllBytes(), StandardCharsets.UTF_8));
                var _ = gcc.finish(settings.limit());
            }
            program = output;
        }
        return program;
    }
}
