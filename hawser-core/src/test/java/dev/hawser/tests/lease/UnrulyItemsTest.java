package dev.hawser.tests.lease;

import static dev.hawser.tests.lease.Loopback.HOUR;
import static dev.hawser.tests.lease.Loopback.PATIENCE;
import static dev.hawser.tests.lease.Loopback.assertEchoes;
import static dev.hawser.tests.support.Jobs.await;
import static dev.hawser.tests.support.Ledger.kinds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Lease;
import dev.hawser.tests.support.Rig;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Items that throw, block or call back while they close, and callers that race with the end. */
class UnrulyItemsTest {
    /** Longer than a test's patience, so that a lease which only ends by giving up on an item fails the test. */
    private static final Duration NEVER = Duration.ofMinutes(30);

    @Test
    void itemsThatThrowOrLeaveAnInterruptDoNotStopTheRest() throws Exception {
        try (Loopback net = new Loopback(NEVER)) {
            Lease lease = net.node.grant(HOUR);
            CompletableFuture<Boolean> interrupted = new CompletableFuture<>();
            lease.attach(() -> interrupted.complete(Thread.interrupted()));
            lease.attach(() -> Thread.currentThread().interrupt());
            lease.attach(() -> {
                throw new StackOverflowError("as this test intends");
            });
            lease.attach(() -> {
                throw new Exception("as this test intends");
            });
            await(lease.revokeAsync());
            assertThat(interrupted).isCompletedWithValue(false);
            assertThat(kinds(net.node)).doesNotContain("lease", "item");
        }
    }

    @Test
    void anItemThatCallsItsLeaseWhileClosingFindsItEndedAndItsConnectionsClosed() throws Exception {
        try (Loopback net = new Loopback(NEVER)) {
            Lease lease = net.node.grant(HOUR);
            Lease other = net.node.grant(HOUR);
            Connection connection = lease.attach(net.connect());
            Probe sibling = lease.attach(new Probe());
            Probe late = new Probe();
            List<Object> seen = new ArrayList<>();
            lease.attach(new AutoCloseable() {
                @Override
                public void close() {
                    seen.add(lease.isLive());
                    seen.add(lease.detach(this));
                    seen.add(lease.detach(sibling));
                    seen.add(catchThrowable(() -> lease.attach(late)).getClass());
                    seen.add(catchThrowable(() -> lease.move(sibling, other)).getClass());
                    lease.revoke();
                    seen.add(connection.closed().isDone());
                }
            });

            await(lease.revokeAsync());

            assertThat(seen)
                    .containsExactly(
                            false, false, false, HawserException.Closed.class, HawserException.Closed.class, true);
            assertThat(sibling.closes()).isOne();
            assertThat(late.closes()).isZero();
            assertThat(kinds(net.node)).containsOnlyOnce("lease").doesNotContain("item");
        }
    }

    @Test
    void aLeaseThatIsAnItemEndsWithTheOuterOne() throws Exception {
        try (Loopback net = new Loopback(NEVER)) {
            Lease outer = net.node.grant(HOUR);
            Lease inner = outer.attach(net.node.grant(HOUR));
            Probe probe = inner.attach(new Probe());
            await(outer.revokeAsync());
            assertThat(inner.ended()).isCompleted();
            assertThat(probe.closes()).isOne();
        }
    }

    @Test
    void aThousandBlockedItemsTakeFewPlatformThreadsAndHoldUpNothingElse() throws Exception {
        CountDownLatch entered = new CountDownLatch(1000);
        CountDownLatch release = new CountDownLatch(1);
        Set<Thread> threads = ConcurrentHashMap.newKeySet();
        try (Loopback net = new Loopback(NEVER)) {
            Lease stuck = net.node.grant(HOUR);
            Probe behindThem = stuck.attach(new Probe());
            try {
                for (long i = entered.getCount(); i > 0; i--) {
                    stuck.attach(() -> {
                        threads.add(Thread.currentThread());
                        entered.countDown();
                        release.await();
                    });
                }
                CompletableFuture<Lease.End> ended = stuck.revokeAsync();
                assertThat(entered.await(PATIENCE.toSeconds(), TimeUnit.SECONDS))
                        .isTrue();

                Lease next = net.node.grant(HOUR);
                Probe probe = next.attach(new Probe());
                await(next.revokeAsync());
                assertThat(probe.closes()).isOne();
                Rig.await("the item behind the blocked ones", () -> behindThem.closes() == 1);
                assertEchoes(net.connect());
                assertThat(threads).filteredOn(thread -> !thread.isVirtual()).hasSizeLessThanOrEqualTo(16);
                assertThat(ended).isNotDone();
            } finally {
                release.countDown();
            }
            await(stuck.ended());
            Rig.await("their threads to end", () -> threads.stream().noneMatch(Thread::isAlive));
        }
    }

    @Test
    void anItemThatNeverReturnsIsLeftBehindAfterTheCloseTimeout() throws Exception {
        CountDownLatch release = new CountDownLatch(1);
        try (Loopback net = new Loopback(Duration.ofMillis(50))) {
            Lease lease = net.node.grant(HOUR);
            lease.attach(release::await);
            await(lease.revokeAsync());
            assertThat(kinds(net.node)).doesNotContain("lease", "item");
        } finally {
            release.countDown();
        }
    }

    @Test
    void aNodeWithNoCloseTimeoutStillClosesTheItemsBehindABlockedOne() throws Exception {
        CountDownLatch release = new CountDownLatch(1);
        Probe probe = new Probe();
        try {
            try (Loopback net = new Loopback(Duration.ZERO)) {
                Lease lease = net.node.grant(HOUR);
                lease.attach(probe);
                lease.attach(release::await);
            }
            Rig.await("the second item", () -> probe.closes() > 0);
            assertThat(probe.closes()).isOne();
        } finally {
            release.countDown();
        }
    }

    @Test
    void anItemThatRacesWithTheEndIsClosedExactlyIfTheLeaseKeptIt() throws Exception {
        try (Loopback net = new Loopback(NEVER)) {
            for (int round = 0; round < 60; round++) {
                boolean expires = round % 2 == 0;
                Lease lease = net.node.grant(expires ? Duration.ofNanos(10_000L * round + 1) : HOUR);
                Lease refuge = net.node.grant(HOUR);
                List<Probe> kept = new ArrayList<>();
                List<Probe> spared = new ArrayList<>();
                Thread revoker = Thread.ofPlatform().start(expires ? () -> {} : lease::revoke);
                for (int i = 0; lease.isLive() && i < 300; i++) {
                    Probe probe = new Probe();
                    (offer(lease, refuge, probe, i % 3) ? kept : spared).add(probe);
                }
                await(lease.ended());
                revoker.join();

                assertThat(kept).allMatch(probe -> probe.closes() == 1);
                assertThat(spared).allMatch(probe -> probe.closes() == 0);
                refuge.revoke();
                assertThat(Stream.concat(kept.stream(), spared.stream())).allMatch(probe -> probe.closes() <= 1);
            }
        }
    }

    @Test
    void aKeepAliveThatRacesWithTheDeadlineNeverRevivesALeaseThatWasSeenDead() throws Exception {
        try (Loopback net = new Loopback(NEVER)) {
            for (int round = 0; round < 60; round++) {
                Lease lease = net.node.grant(Duration.ofNanos(20_000 + 2000L * round));
                Thread keeper = Thread.ofPlatform().start(() -> {
                    for (int i = 0; i < 1000 && catchThrowable(lease::keepAlive) == null; i++) {
                        Thread.onSpinWait();
                    }
                });
                while (lease.isLive()) {
                    Thread.onSpinWait();
                }
                do {
                    assertThat(lease.isLive()).isFalse();
                } while (keeper.isAlive());
                assertThat(await(lease.ended())).isEqualTo(Lease.End.EXPIRED);
            }
        }
    }

    /** Attaches, and perhaps detaches or moves. Returns whether the lease's answers say that it has the item. */
    private static boolean offer(Lease lease, Lease refuge, Probe probe, int then) {
        if (catchThrowable(() -> lease.attach(probe)) != null) {
            return false;
        }
        return switch (then) {
            case 0 -> true;
            case 1 -> !lease.detach(probe);
            default -> catchThrowable(() -> lease.move(probe, refuge)) != null;
        };
    }
}
