package dev.hawser.tests.fuzz;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;

/** Starts Jazzer, which needs a JVM of its own. {@code tools/fuzz} runs the main method. */
public final class Fuzz {
    private Fuzz() {}

    /** Takes a folder, a target or "all", and libFuzzer's options. */
    public static void main(String[] arguments) throws Exception {
        List<Target> targets = Arrays.stream(Target.values())
                .filter(target -> arguments[1].equals("all") || arguments[1].equals(target.toString()))
                .toList();
        if (targets.isEmpty()) {
            System.err.println(
                    "fuzz: there is no target '" + arguments[1] + "'; there are " + List.of(Target.values()));
            System.exit(2);
        }
        List<String> options = List.of(arguments).subList(2, arguments.length);
        for (Target target : targets) {
            System.err.println("== " + target);
            Path folder = Path.of(arguments[0], target.toString());
            if (jazzer(List.of(target), folder, List.of(), options)
                            .inheritIO()
                            .start()
                            .waitFor()
                    != 0) {
                System.exit(1);
            }
        }
    }

    /** Adds the seeds to the corpus in {@code folder}, where findings also go, and returns the command. */
    static ProcessBuilder jazzer(List<Target> targets, Path folder, List<String> jvmOptions, List<String> options)
            throws IOException {
        Path corpus = Files.createDirectories(folder.toAbsolutePath().resolve("corpus"));
        List<byte[]> seeds = new ArrayList<>();
        for (Target target : targets) {
            byte[] choice = targets.size() == 1 ? new byte[0] : new byte[] {(byte) targets.indexOf(target)};
            target.seeds().forEach(seed -> seeds.add(Samples.join(List.of(choice, seed))));
        }
        for (int i = 0; i < seeds.size(); i++) {
            Files.write(corpus.resolve("seed-" + i), seeds.get(i));
        }
        List<String> command = new ArrayList<>(jvmOptions);
        command.addFirst(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.addAll(List.of(
                "-ea",
                "-XX:+UseSerialGC",
                "-Xmx512m",
                "-XX:+EnableDynamicAgentLoading",
                "--enable-native-access=ALL-UNNAMED",
                "--sun-misc-unsafe-memory-access=allow",
                "-cp",
                System.getProperty("java.class.path"),
                "com.code_intelligence.jazzer.Jazzer",
                "--target_class=" + JazzerEntry.class.getName(),
                "--target_args=" + targets.stream().map(Target::name).collect(Collectors.joining(",")),
                "--instrumentation_includes=dev.hawser.internal.**:dev.hawser.interop.**",
                "--custom_hook_includes=dev.hawser.internal.**:dev.hawser.interop.**",
                "--reproducer_path=" + corpus.getParent(),
                "-artifact_prefix=" + corpus.getParent() + "/",
                "-max_len=5000",
                "-timeout=60"));
        command.addAll(options);
        if (options.stream().allMatch(option -> option.startsWith("-"))) {
            command.add(corpus.toString());
        }
        return new ProcessBuilder(command);
    }
}
