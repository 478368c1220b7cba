package dev.hawser.tests.planted;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeoutException;
import javax.tools.ToolProvider;

/** Plants each fault in a copy of its file, and sees whether a test fails. {@code tools/plant-faults} runs it. */
public final class PlantFaults {
    private static final Duration LIMIT = Duration.ofMinutes(10);
    private static final String CLASS_PATH = System.getProperty("java.class.path");

    private record Catch(String id, String test, String reason) {}

    private PlantFaults() {}

    /** Takes an empty folder, and words of which a fault's name must hold one. With no words, it plants them all. */
    public static void main(String[] arguments) throws Exception {
        Path scratch = Path.of(arguments[0]);
        List<String> words = List.of(arguments).subList(1, arguments.length);
        List<Fault> faults = Faults.all().stream()
                .filter(fault -> words.isEmpty() || words.stream().anyMatch(fault.name()::contains))
                .toList();
        if (faults.isEmpty()) {
            System.err.println("plant-faults: no fault's name holds any of " + words + "; there are " + Faults.all());
            System.exit(2);
        }
        List<String> catchers = new ArrayList<>();
        for (Fault fault : faults) {
            System.out.println(fault);
            try {
                Optional<Catch> caught = runTests(compile(fault, scratch), List.of());
                caught.ifPresent(by -> catchers.add(by.id));
                System.out.println(caught.map(by -> "    caught by " + by.test + "\n    " + by.reason)
                        .orElse("    SURVIVED"));
            } catch (TimeoutException _) {
                System.out.println("    SURVIVED for " + LIMIT.toMinutes() + " minutes");
            }
        }
        // A test that fails anyway has caught nothing.
        Optional<Catch> broken = catchers.isEmpty() ? Optional.empty() : runTests(scratch, catchers);
        System.out.println(broken.map(by -> by.test + " fails with no fault planted: " + by.reason)
                .orElse(catchers.size() + " of " + faults.size()
                        + " caught, by tests that pass with no fault planted"));
        System.exit(broken.isEmpty() && catchers.size() == faults.size() ? 0 : 1);
    }

    static Path compile(Fault fault, Path scratch) throws IOException {
        Path folder = Files.createTempDirectory(scratch, "fault");
        Path source = Files.writeString(folder.resolve(fault.path().getFileName()), fault.plant());
        String[] options = {"-proc:none", "-nowarn", "-cp", CLASS_PATH, "-d", folder.toString(), source.toString()};
        if (ToolProvider.getSystemJavaCompiler().run(null, null, null, options) != 0) {
            throw new IllegalStateException("'" + fault + "' does not compile; bring its entry in Faults up to date");
        }
        return folder;
    }

    private static Optional<Catch> runTests(Path ahead, List<String> ids) throws Exception {
        Path report = ahead.resolve("report");
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-ea",
                "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=1",
                "-cp",
                ahead + File.pathSeparator + CLASS_PATH,
                FirstFailure.class.getName(),
                report.toString()));
        command.addAll(ids);
        Process tests = new ProcessBuilder(command)
                .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        try {
            if (!tests.waitFor(LIMIT)) {
                throw new TimeoutException("the tests did not end within " + LIMIT);
            }
        } finally {
            tests.destroyForcibly();
        }
        if (tests.exitValue() == 0) {
            return Optional.empty();
        }
        if (tests.exitValue() != FirstFailure.FAILED) {
            throw new IllegalStateException("the tests' JVM ended with status " + tests.exitValue());
        }
        List<String> lines = Files.readAllLines(report);
        return Optional.of(new Catch(lines.get(0), lines.get(1), lines.get(2)));
    }
}
