package dev.hawser.tests.contract;

import dev.hawser.tests.support.Rig;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** How one of this process's descriptors was opened. */
record DescriptorFlags(String target, boolean closeOnExec, boolean nonBlocking) {
    private static final int O_NONBLOCK = 0x800;
    private static final int O_CLOEXEC = 0x80000;

    /** Returns the descriptors of the kinds that {@link Rig#descriptors} lists, by number. */
    static Map<String, DescriptorFlags> all() throws IOException {
        List<String> targets = Rig.descriptors();
        Map<String, DescriptorFlags> all = new TreeMap<>();
        try (DirectoryStream<Path> links = Files.newDirectoryStream(Path.of("/proc/self/fd"))) {
            for (Path link : links) {
                String number = link.getFileName().toString();
                try {
                    String target = Files.readSymbolicLink(link).toString();
                    if (targets.contains(target)) {
                        all.put(number, read(target, number));
                    }
                } catch (NoSuchFileException e) {
                    // A file that the JVM had open for a moment.
                }
            }
        }
        return all;
    }

    static List<DescriptorFlags> openedSince(Map<String, DescriptorFlags> before) throws IOException {
        Map<String, DescriptorFlags> now = all();
        now.keySet().removeAll(before.keySet());
        return List.copyOf(now.values());
    }

    private static DescriptorFlags read(String target, String number) throws IOException {
        int flags = Files.readAllLines(Path.of("/proc/self/fdinfo", number)).stream()
                .filter(line -> line.startsWith("flags:"))
                .mapToInt(line -> Integer.parseInt(line.replaceAll("\\D", ""), 8))
                .sum();
        return new DescriptorFlags(target, (flags & O_CLOEXEC) != 0, (flags & O_NONBLOCK) != 0);
    }
}
