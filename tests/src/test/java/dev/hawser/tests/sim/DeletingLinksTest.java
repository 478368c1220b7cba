package dev.hawser.tests.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Peer;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.testkit.sim.SimFabric;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.rdma.Profile;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Deletes a link at every step of its establishment. {@link Partner} checks that this is prompt, and that the port is
 * free at the instant when it is done; here a new link then takes that port.
 */
class DeletingLinksTest {
    enum Before {
        NOTHING,
        /** DRBD kept its listener for good if this happened just after the first credits had crossed. */
        THE_RDMA_PATH_DIES,
        THE_SOCKET_DIES,
        THE_PEER_FREEZES
    }

    static List<Arguments> cases() {
        List<Arguments> cases = new ArrayList<>();
        for (Before before : Before.values()) {
            cases.add(Arguments.of(before, Profile.MLX5, "auto"));
            cases.add(Arguments.of(before, Profile.RXE, "cm"));
            cases.add(Arguments.of(before, Profile.SIW, "auto"));
        }
        return cases;
    }

    @ParameterizedTest
    @MethodSource("cases")
    void aLinkDeletedAtAnyStepOnEitherSideFreesItsPortsAtOnce(Before before, Profile device, String setup) {
        Set<String> states = new HashSet<>();
        for (int step = 0; !states.contains("settled"); step++) {
            for (int side = 0; side < 2; side++) {
                states.add(deleteAt(step, side, before, Duration.ZERO, device, setup));
                deleteAt(step, side, before, Duration.ofMillis(1), device, setup);
            }
        }
        assertThat(states).containsExactlyInAnyOrder("dialling", "probing", "up", "settled");
    }

    @Test
    void aDeletedLinksLateHelloLeavesItsSuccessorConnected() throws Exception {
        try (Cluster cluster = new Cluster(3)) {
            Member left = cluster.start(cluster.sim.host("left", Profile.MLX5));
            Member right = cluster.start(cluster.sim.host("right", Profile.MLX5));
            Bond bond = cluster.bond("disk", left, right, Bond.PORT, () -> Script.IDLE);
            bond.start(1);
            cluster.sim.runFor(Duration.ofMillis(1));
            List<byte[]> hellos = new ArrayList<>();
            cluster.sim.tcp().tamper((fromDialer, offset, written) -> {
                if (fromDialer && offset == 0) {
                    hellos.add(written);
                }
                return List.of(written);
            });
            Partner first = bond.start(0);
            cluster.await("the link is up", bond::isUp);
            first.delete();
            cluster.await("the link is deleted", first::isGone);
            Partner successor = bond.start(0);
            cluster.await("a new link is up", bond::isUp);

            SimFabric stranger = left.host.newProcess();
            StreamSocket late = stranger.connect(new InetSocketAddress(right.host.address(), Bond.PORT), null);
            cluster.sim.runFor(Duration.ofMillis(1));
            late.finishConnect();
            byte[] hello = hellos.getFirst();
            MemorySegment memory = stranger.allocate(1000).segment().copyFrom(MemorySegment.ofArray(hello));
            assertThat(late.write(memory, 0, hello.length)).isEqualTo(hello.length);
            cluster.sim.runFor(Duration.ofMillis(100));
            assertThat(late.read(memory, 0, 1000)).isPositive();
            stranger.process().kill();
            assertThat(successor.events(Peer.Down.class)).isEmpty();
            cluster.finish();
        }
    }

    /** Returns how far the victim had come. */
    private static String deleteAt(int step, int side, Before before, Duration delay, Profile device, String setup) {
        try (Cluster cluster = new Cluster(3)) {
            Member left = cluster.start(cluster.sim.host("left", device), "setup=" + setup);
            Member right = cluster.start(cluster.sim.host("right", device), "setup=" + setup);
            Bond bond = cluster.bond("disk", left, right, Bond.PORT, () -> Script.IDLE)
                    .startBoth();
            Partner victim = bond.side(side);
            Member other = bond.side(1 - side).member;
            boolean reached = cluster.sim.runUntil(() -> left.turns() + right.turns() >= step, Duration.ofMillis(100));
            String state = !reached
                    ? "settled"
                    : victim.end() != null
                            ? "up"
                            : victim.member.process().count(Kind.QUEUE_PAIR) > 0 ? "probing" : "dialling";

            strike(cluster, before, victim.member, other);
            cluster.sim.runFor(delay);
            victim.delete();
            cluster.await("the link is deleted", victim::isGone);
            assertThat(victim.member.process().counts())
                    .doesNotContainKeys(Kind.LISTENER, Kind.CM_LISTENER, Kind.SOCKET);
            // On iWARP a connect that nobody answers keeps its queue pair, on another thread.
            assertThat(victim.member.process().count(Kind.QUEUE_PAIR))
                    .isLessThanOrEqualTo(cluster.world.hasBlockedThreads() ? 1 : 0);

            other.process().thaw();
            Partner successor = bond.start(side);
            cluster.sim.await("a new link is up", Duration.ofSeconds(6), bond::isUp);
            assertThat(successor.events(Peer.Retrying.class))
                    .noneMatch(event -> event.cause().getMessage().contains("could not listen"));
            cluster.finish();
            return state;
        }
    }

    private static void strike(Cluster cluster, Before before, Member victim, Member other) {
        switch (before) {
            case NOTHING -> {}
            case THE_RDMA_PATH_DIES -> {
                cluster.model.rdmaBroken();
                victim.host.device().breakQueuePairs();
            }
            case THE_SOCKET_DIES -> {
                cluster.model.broken();
                cluster.sim.tcp().reset(victim.process());
            }
            case THE_PEER_FREEZES -> other.freeze();
        }
    }
}
