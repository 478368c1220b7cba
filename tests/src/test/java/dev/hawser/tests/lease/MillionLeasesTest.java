package dev.hawser.tests.lease;

import static dev.hawser.tests.lease.Loopback.HOUR;
import static dev.hawser.tests.lease.Loopback.PATIENCE;
import static dev.hawser.tests.support.Jobs.await;
import static dev.hawser.tests.support.Ledger.kinds;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import dev.hawser.Connection;
import dev.hawser.Lease;
import dev.hawser.Node;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Leases by the million. Work is counted in bytes, turns and round trips, never in time. */
@Tag("slow")
class MillionLeasesTest {
    private static final int MILLION = 1_000_000;
    private static final int BATCH = 2000;
    private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();

    @Test
    void aMillionRoundsOfGrantAttachAndRevokeLeaveTheHeapWhereItBegan() throws Exception {
        try (Loopback net = new Loopback(PATIENCE)) {
            Connection outlivesThemAll = net.connect();
            AtomicInteger closed = new AtomicInteger();
            churn(net.node, outlivesThemAll, closed);
            closed.set(0);
            long before = heapInUse();

            for (int done = 0; done < MILLION; done += BATCH) {
                churn(net.node, outlivesThemAll, closed);
            }

            long grown = heapInUse() - before;
            System.out.println("figure: the heap grew by " + grown + " bytes over a million rounds");
            assertThat(closed).hasValue(MILLION);
            assertThat(grown).as("less than a byte a round").isLessThan(MILLION);
            assertThat(kinds(net.node)).doesNotContain("lease", "item");
        }
    }

    @Test
    void aMillionLeasesAreKeptAliveWithoutTheLoopAndExpireWithoutStallingIt() throws Exception {
        try (Stage stage = new Stage(1)) {
            Connection echo = stage.connect(end -> end::send);
            Connection deaf = stage.connect(_ -> _ -> {});
            AtomicInteger ended = new AtomicInteger();
            Lease[] leases = new Lease[MILLION];
            for (int i = 0; i < MILLION; i++) {
                leases[i] = stage.node.grant(Duration.ofMillis(500));
                var _ = leases[i].ended().thenRun(ended::incrementAndGet);
            }
            Lease urgent = stage.node.grant(HOUR);
            stage.sim.runFor(Duration.ofMillis(100));

            long allocatedBefore = THREADS.getCurrentThreadAllocatedBytes();
            for (Lease lease : leases) {
                lease.keepAlive();
            }
            assertThat(THREADS.getCurrentThreadAllocatedBytes() - allocatedBefore)
                    .isLessThan(MILLION / 100);
            long turnsBefore = stage.grantor.turns();
            stage.sim.runFor(Duration.ofMillis(10));
            assertThat(stage.grantor.turns() - turnsBefore).isLessThan(5);

            // This timer falls due just after all the leases, and the frozen loop finds them all due together.
            CompletableFuture<Integer> endedAtTimer =
                    deaf.callAsync(new byte[1], Duration.ofMillis(495)).handle((_, _) -> ended.get());
            stage.sim.runFor(Duration.ofMillis(10));
            stage.grantor.process().freeze();
            stage.sim.runFor(Duration.ofMillis(500));
            stage.grantor.process().thaw();
            stage.sim.await("the first expiry", PATIENCE, () -> ended.get() > 0);
            CompletableFuture<Integer> endedAtRevoke = urgent.revokeAsync().thenApply(_ -> ended.get());
            AtomicInteger roundTrips = new AtomicInteger();
            echo.onMessage(message -> {
                if (ended.get() < MILLION) {
                    roundTrips.incrementAndGet();
                    echo.send(message);
                }
            });
            assertThat(echo.trySend(new byte[1])).isTrue();
            int mostInATurn = 0;
            while (ended.get() < MILLION) {
                int before = ended.get();
                long turn = stage.grantor.turns();
                stage.sim.await("a turn", PATIENCE, () -> stage.grantor.turns() > turn);
                mostInATurn = Math.max(mostInATurn, ended.get() - before);
            }

            System.out.println("figure: " + roundTrips + " round trips during the expiry, at most " + mostInATurn
                    + " leases in a turn, and a timer fired after " + endedAtTimer.join());
            assertThat(mostInATurn).isLessThanOrEqualTo(512);
            assertThat(roundTrips).hasValueGreaterThan(10);
            assertThat(endedAtTimer.join()).isLessThan(2000);
            assertThat(endedAtRevoke.join()).isLessThan(2000);
            assertThat(kinds(stage.node)).doesNotContain("lease");
        }
    }

    @Test
    void aNodeClosesWithAMillionLeasesAndAHundredThousandItemsOnAFewThreads() throws Exception {
        AtomicInteger closed = new AtomicInteger();
        AutoCloseable item = closed::incrementAndGet;
        try (Loopback net = new Loopback(PATIENCE)) {
            for (int i = 0; i < MILLION; i++) {
                Lease lease = net.node.grant(HOUR);
                if (i % 10 == 0) {
                    lease.attach(item);
                }
            }
            THREADS.resetPeakThreadCount();
            int threadsBefore = THREADS.getThreadCount();

            net.node.close();

            assertThat(net.node.resources()).isEmpty();
            assertThat(closed).hasValue(MILLION / 10);
            assertThat(THREADS.getPeakThreadCount() - threadsBefore).isLessThan(50);
        }
    }

    /** Every tenth lease is tied to one connection, and every other item tries to detach itself as it closes. */
    private static void churn(Node node, Connection connection, AtomicInteger closed) throws Exception {
        List<CompletableFuture<Lease.End>> ends = new ArrayList<>();
        for (int i = 0; i < BATCH; i++) {
            Lease lease = node.grant(HOUR);
            boolean detaches = i % 2 == 0;
            if (i % 10 == 0) {
                lease.tieTo(connection);
            }
            lease.attach(new AutoCloseable() {
                @Override
                public void close() {
                    if (!detaches || !lease.detach(this)) {
                        closed.incrementAndGet();
                    }
                }
            });
            ends.add(lease.revokeAsync());
        }
        await(CompletableFuture.allOf(ends.toArray(CompletableFuture<?>[]::new)));
    }

    private static long heapInUse() {
        System.gc();
        return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
    }
}
