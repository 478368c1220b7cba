package dev.hawser.tests.support;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Node;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** What the process and the kernel held at one moment, to come back to. */
public final class Baseline {
    private final Medium medium;
    private final Object before;

    public Baseline(Medium medium) {
        this.medium = medium;
        this.before = measure();
    }

    /** Waits until an open node owns nothing but its loops and listeners. */
    public static void awaitIdle(Node node) {
        Set<String> idle = Set.of(
                "node",
                "loop",
                "pool",
                "devices",
                "links",
                "leases",
                "shared-ports",
                "listener",
                "port",
                "listening-socket");
        try {
            Rig.await("an idle node", () -> idle.containsAll(Ledger.kinds(node)));
        } catch (AssertionError e) {
            assertThat(Ledger.kinds(node)).isSubsetOf(idle);
        }
    }

    public void assertRestored() {
        try {
            Rig.await("baseline", () -> measure().equals(before));
        } catch (AssertionError e) {
            assertThat(measure()).isEqualTo(before);
        }
    }

    /** Pipes are left out: they belong to the child processes that tests start. */
    private Object measure() {
        return List.of(
                medium == Medium.RDMA ? Rig.kernelResources() : Map.of(),
                Rig.sharedMappings(),
                Rig.descriptors().stream()
                        .filter(target -> target.startsWith("socket:")
                                || target.startsWith("/dev/")
                                || target.contains("infiniband")
                                || target.contains("memfd")
                                || target.contains("event"))
                        .toList(),
                Thread.getAllStackTraces().keySet().stream()
                        .map(Thread::getName)
                        .filter(name -> name.startsWith("hawser"))
                        .sorted()
                        .toList());
    }
}
