package dev.hawser.tests.planted;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** A bug to plant: one replacement in one of the engine's files. White space does not count in finding the place. */
record Fault(String name, String file, String original, String replacement) {
    private static final Path ENGINE = Path.of("../hawser-core/src/main/java/dev/hawser/internal");

    Path path() {
        return ENGINE.resolve(file + ".java");
    }

    /** Returns the file's source with the fault in it. */
    String plant() throws IOException {
        String source = Files.readString(path());
        Pattern place = Pattern.compile(original.replaceAll("\\s", "")
                .chars()
                .mapToObj(c -> Pattern.quote(Character.toString(c)))
                .collect(Collectors.joining("\\s*")));
        long matches = place.matcher(source).results().count();
        if (matches != 1) {
            throw new IllegalStateException("the place of '" + name + "' is found " + matches + " times in " + file
                    + "; bring its entry in Faults up to date: " + original);
        }
        return place.matcher(source).replaceFirst(Matcher.quoteReplacement(replacement));
    }

    @Override
    public String toString() {
        return name;
    }
}
