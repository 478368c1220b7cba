package dev.hawser.tests.connection;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.Connection;
import dev.hawser.Lease;
import dev.hawser.Listener;
import dev.hawser.Node;
import dev.hawser.Options;
import dev.hawser.internal.fabric.AccessFlags;
import dev.hawser.internal.fabric.Fabric;
import dev.hawser.internal.fabric.Memory;
import dev.hawser.internal.fabric.linux.LinuxFabric;
import dev.hawser.tests.support.Baseline;
import dev.hawser.tests.support.Jobs;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Rig;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The options for real NICs, as the kernel sees them. */
class LeversTest {
    private static String cpusOf(String thread) {
        try {
            return Files.readAllLines(Path.of("/proc", thread, "status")).stream()
                    .filter(line -> line.startsWith("Cpus_allowed_list:"))
                    .map(line -> line.substring(line.indexOf(':') + 1).strip())
                    .findFirst()
                    .orElseThrow();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Test
    void aLoopRunsOnItsCpuAndWhatItOffloadsDoesNot() throws Exception {
        String all = cpusOf("thread-self");
        String last = all.replaceAll(".*[,-]", "");
        try (Pair pair =
                new Pair(Medium.TCP, Medium.TCP.options().set("loop-cpus", last).build())) {
            CompletableFuture<String> loop = new CompletableFuture<>();
            pair.client.onWritable(() -> loop.complete(cpusOf("thread-self")));
            assertThat(Jobs.await(loop)).isEqualTo(last);
            CompletableFuture<String> offloaded = new CompletableFuture<>();
            try (Lease lease = pair.clientNode.grant(Pair.PATIENCE)) {
                lease.<AutoCloseable>attach(() -> offloaded.complete(cpusOf("thread-self")));
            }
            assertThat(Jobs.await(offloaded)).isEqualTo(all);
        }
    }

    @Test
    void aCpuThatIsNotThereIsRefusedAndLeavesNothing() {
        Baseline baseline = new Baseline(Medium.TCP);
        assertThatThrownBy(() ->
                        Node.open(Medium.TCP.options().set("loop-cpus", "1023").build()))
                .hasMessageContaining("CPU 1023");
        for (String wrong : List.of("3-1", "1,", "one", "1024")) {
            assertThatThrownBy(() -> Options.builder().set("loop-cpus", wrong)).hasMessageContaining("such as 2-5");
        }
        baseline.assertRestored();
    }

    @Test
    @Tag(Rig.RDMA)
    @Tag(Rig.GUEST)
    void poolsLieInHugePagesAndAreRegisteredWithRelaxedOrdering() throws Exception {
        Meddler meddler = new Meddler();
        List<Object[]> registrations = new CopyOnWriteArrayList<>();
        meddler.hook = (method, arguments) -> {
            if (method.equals("register")) {
                registrations.add(arguments);
            }
        };
        Options options = Medium.RDMA
                .options()
                .set("huge-pages", "on")
                .set("relaxed-ordering", "on")
                .set("flow-label", "-1")
                .set("completion-vector", "5")
                .build();
        try (Node node = meddler.open(options)) {
            Listener listener = node.listen(Rig.serverAddress() + ":0");
            Connection client = node.connect(Pair.address(listener));
            Pair.exchange(client, listener.accept(Pair.PATIENCE));
            Medium.RDMA.assertCarried(client);
            assertThat(registrations)
                    .isNotEmpty()
                    .allMatch(each -> ((int) each[1] & AccessFlags.RELAXED_ORDERING) != 0);
            MemorySegment slab = registrations.stream()
                    .map(each -> (MemorySegment) each[0])
                    .max(Comparator.comparingLong(MemorySegment::byteSize))
                    .orElseThrow();
            assertThat(mappingOf(slab, "smaps")).containsPattern("AnonHugePages: +[1-9]");
        }
        Memory placed = LinuxFabric.open().allocateHuge(Fabric.HUGE_PAGE, 0);
        assertThat(mappingOf(placed.segment(), "numa_maps")).startsWith(" prefer:0");
        placed.close();
    }

    /** Returns what a file in /proc says about the mapping that a segment lies in. */
    private static String mappingOf(MemorySegment memory, String file) throws IOException {
        String last = "";
        for (String entry : Files.readString(Path.of("/proc/self", file)).split("\n(?=[0-9a-f]{8,}[- ])", -1)) {
            String start = entry.split("[- ]", 2)[0];
            if (Long.compareUnsigned(Long.parseUnsignedLong(start, 16), memory.address()) <= 0) {
                last = entry.substring(start.length());
            }
        }
        return last;
    }
}
