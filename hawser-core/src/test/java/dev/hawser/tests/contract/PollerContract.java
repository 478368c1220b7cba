package dev.hawser.tests.contract;

import static dev.hawser.internal.fabric.Poller.READABLE;
import static dev.hawser.internal.fabric.Poller.WRITABLE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.ListeningSocket;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.StreamSocket;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The poller. */
public abstract class PollerContract extends Contract {
    private static final long A_MINUTE = Duration.ofMinutes(1).toNanos();

    private final List<Object> seen = new ArrayList<>();
    private Poller poller;

    private interface Action {
        void run() throws FabricException;
    }

    private static Poller.Handler handler(Action action) {
        return _ -> {
            try {
                action.run();
            } catch (FabricException e) {
                throw new AssertionError(e);
            }
        };
    }

    @BeforeEach
    final void openPoller() throws FabricException {
        poller = own(server.openPoller());
    }

    @Test
    void anIdleWaitLastsItsTimeout() throws Exception {
        long timeout = 20_500_000;
        long start = server.nanoTime();

        assertThat(poller.poll(timeout, () -> seen.add("awake"))).isZero();

        assertThat(server.nanoTime() - start).isGreaterThanOrEqualTo(timeout);
        assertThat(seen).containsExactly("awake");
    }

    @Test
    void eachWakeUpEndsOneWait() throws Exception {
        long start = server.nanoTime();
        for (int i = 0; i < 3; i++) {
            poller.wakeUp();
            assertThat(poller.poll(Long.MAX_VALUE, () -> {})).isZero();
        }
        long woken = server.nanoTime();
        poller.poll(20_000_000, () -> {});

        assertThat(woken - start).isLessThan(A_MINUTE);
        assertThat(server.nanoTime() - woken).isGreaterThanOrEqualTo(20_000_000);
    }

    @Test
    void unreadDataIsReportedOnEveryPollAfterAwake() throws Exception {
        Sockets pair = connect();
        MemorySegment out = memory(client, 64);
        own(poller.watch(pair.server(), READABLE, seen::add));
        assertThat(poller.poll(0, () -> {})).isZero();
        await("the write", () -> pair.client().write(out, 0, 1) == 1);

        assertThat(poller.poll(A_MINUTE, () -> seen.add("awake"))).isEqualTo(1);
        assertThat(poller.poll(0, () -> {})).isEqualTo(1);
        assertThat(seen).containsExactly("awake", READABLE, READABLE);
    }

    @Test
    void onlyTheCurrentInterestIsReported() throws Exception {
        Poller.Watch watch = own(poller.watch(connect().server(), READABLE, seen::add));

        watch.interest(READABLE | WRITABLE);
        poller.poll(0, () -> {});
        watch.interest(READABLE);
        poller.poll(0, () -> {});

        assertThat(seen).containsExactly(WRITABLE);
    }

    @Test
    void aFailedConnectionCountsAsEveryInterest() throws Exception {
        Sockets pair = connect();
        MemorySegment out = memory(server, 64);
        pair.client().close();
        assertThatThrownBy(() -> await("the reset", () -> pair.server().write(out, 0, 1) < 0))
                .isInstanceOf(FabricException.class);

        assertThat(readiness(server, pair.server(), READABLE | WRITABLE)).isEqualTo(READABLE | WRITABLE);
        assertThat(readiness(server, pair.server(), READABLE)).isEqualTo(READABLE);
    }

    @Test
    void aWatchClosedDuringAPollIsNotCalledAndNeitherIsItsSuccessor() throws Exception {
        List<StreamSocket> sockets = List.of(connect().server(), connect().server());
        Poller.Watch[] watches = new Poller.Watch[2];
        for (int i = 0; i < 2; i++) {
            int other = 1 - i;
            watches[i] = own(poller.watch(sockets.get(i), WRITABLE, handler(() -> {
                seen.add("first");
                watches[other].close();
                own(poller.watch(sockets.get(other), WRITABLE, _ -> seen.add("successor")));
            })));
        }

        assertThat(poller.poll(0, () -> {})).isEqualTo(1);
        assertThat(seen).containsExactly("first");
    }

    @Test
    void everyReadyHandleIsServedThoughOnePollIsBounded() throws Exception {
        ListeningSocket listener = listen();
        Set<Integer> served = new HashSet<>();
        for (int i = 0; i < 80; i++) {
            int id = i;
            own(poller.watch(connect(listener).server(), WRITABLE, _ -> served.add(id)));
        }

        assertThat(poller.poll(0, () -> {})).isBetween(1, 79);
        await("all 80", () -> poller.poll(0, () -> {}) > 0 && served.size() == 80);
    }

    @Test
    void aClosedPollerIgnoresWakeUpsAndRefusesToPoll() throws Exception {
        poller.close();
        poller.wakeUp();
        bed.expectMisuse();

        assertFails(() -> poller.poll(0, () -> {}), Errno.EINVAL);
    }
}
