package dev.hawser.bench.spark;

import java.io.IOException;
import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Lets some processes share this one's cores, or gives each a part of them, as if it had a host of its own. */
final class Cores {
    /** {@code taskset} fails if a thread ends while it goes through them. */
    private static final int TRIES = 5;

    private final List<ProcessHandle> processes;
    private final int[] all;
    private boolean apart;

    Cores(List<ProcessHandle> processes) throws IOException {
        this.processes = processes;
        String line = Files.readAllLines(Path.of("/proc/self/status")).stream()
                .filter(each -> each.startsWith("Cpus_allowed:"))
                .findFirst()
                .orElseThrow();
        BigInteger mask = new BigInteger(line.replaceAll(".*:|[\\s,]", ""), 16);
        all = IntStream.range(0, mask.bitLength()).filter(mask::testBit).toArray();
    }

    void setApart(boolean wanted) throws IOException, InterruptedException {
        if (wanted && all.length < processes.size()) {
            throw new IOException(processes.size() + " processes cannot be apart on " + all.length + " cores");
        }
        int each = all.length / processes.size();
        for (int i = 0; i < processes.size() && wanted != apart; i++) {
            IntStream own = wanted ? IntStream.of(all).skip((long) i * each).limit(each) : IntStream.of(all);
            pin(processes.get(i), own.mapToObj(Integer::toString).collect(Collectors.joining(",")));
        }
        apart = wanted;
    }

    private static void pin(ProcessHandle process, String cores) throws IOException, InterruptedException {
        for (int tries = 1; ; tries++) {
            Process taskset = new ProcessBuilder("taskset", "-apc", cores, "" + process.pid())
                    .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                    .start();
            String errors = new String(taskset.getErrorStream().readAllBytes(), StandardCharsets.UTF_8);
            if (taskset.waitFor() == 0) {
                return;
            } else if (tries == TRIES) {
                throw new IOException(errors);
            }
        }
    }
}
