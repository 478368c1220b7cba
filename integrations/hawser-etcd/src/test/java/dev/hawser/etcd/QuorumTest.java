package dev.hawser.etcd;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.etcd.Membership.Joined;
import dev.hawser.etcd.Membership.Left;
import dev.hawser.etcd.Membership.Reachable;
import dev.hawser.etcd.Membership.Unreachable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Three servers, which reach each other through relays. The members a, b and c each begin on a different one. */
@Tag("slow")
class QuorumTest extends Cluster {
    private static final Duration DEFAULT = Duration.ofSeconds(10);

    private final List<Relay> relays = new ArrayList<>();

    @Override
    @BeforeEach
    void startEtcd(@TempDir Path folder) throws Exception {
        for (int i = 0; i < 3; i++) {
            servers.add(new EtcdServer(Files.createDirectory(folder.resolve("server-" + i))));
            relays.add(new Relay(servers.getLast().peerPort));
        }
        String all = relays.stream()
                .map(relay -> relay.port() + "=" + EtcdServer.url(relay.port()))
                .collect(Collectors.joining(","));
        for (int i = 0; i < 3; i++) {
            int port = relays.get(i).port();
            servers.get(i)
                    .launch(
                            "--name=" + port,
                            "--initial-advertise-peer-urls=" + EtcdServer.url(port),
                            "--initial-cluster=" + all,
                            "--heartbeat-interval=100",
                            "--election-timeout=1000");
        }
        for (EtcdServer server : servers) {
            server.awaitReady();
        }
    }

    @AfterEach
    void closeTheRelays() throws Exception {
        try {
            closeAll();
        } finally {
            for (Relay relay : relays) {
                relay.close();
            }
        }
    }

    enum Fault {
        A_FOLLOWER_IS_CUT_OFF,
        THE_LEADER_IS_CUT_OFF,
        THE_LEADER_IS_FROZEN
    }

    @ParameterizedTest
    @EnumSource
    void membershipCarriesOnWhile(Fault fault) throws Exception {
        List<Seat> seats = List.of(joinAll("a"), joinAll("b"), joinAll("c"));
        for (Seat seat : seats) {
            seat.awaitEvent(Joined.class, 2);
        }
        EtcdServer victim = find(fault != Fault.A_FOLLOWER_IS_CUT_OFF);
        EtcdServer healthy = servers.get((servers.indexOf(victim) + 1) % 3);
        long victimId = victim.id();
        if (fault == Fault.THE_LEADER_IS_FROZEN) {
            victim.signal("STOP");
        } else {
            cutOff(victim);
            await("it to lose its leader", () -> victim.leader() == 0);
        }
        await("the others to have a leader", () -> !List.of(0L, victimId).contains(healthy.leader()));

        // By the time that this lease has run out, so has that of any member which could not renew its own.
        healthy.put("canary", memberValue(1), healthy.grant(DEFAULT.plusSeconds(1)));
        for (String name : List.of("d", "e", "f")) {
            Seat late = joinAll(name);
            for (Seat seat : seats) {
                seat.awaitMember(name);
            }
            late.membership().close();
            assertThat(healthy.get(name)).isEmpty();
        }
        for (Seat seat : seats) {
            seat.awaitEvent(Left.class, 4);
            assertThat(seat.events(Left.class))
                    .extracting(left -> left.member().name())
                    .containsExactlyInAnyOrder("canary", "d", "e", "f");
            assertThat(seat.events()).allMatch(event -> event instanceof Joined || event instanceof Left);
        }
        if (fault == Fault.THE_LEADER_IS_FROZEN) {
            victim.kill();
        } else {
            assertThat(victim.leader()).as("its leader").isZero();
        }
    }

    @Test
    void withoutAQuorumEtcdIsUnreachableAndNobodyLeaves() throws Exception {
        Seat a = joinAll("a");
        joinAll("b");
        Member member = a.awaitMember("b");
        for (Relay relay : relays) {
            relay.cut();
        }
        a.awaitEvent(Unreachable.class, 1);
        relays.forEach(Relay::mend);
        a.awaitEvent(Reachable.class, 1);
        joinAll("c");
        a.awaitMember("c");
        assertThat(member.lease().isLive()).isTrue();
    }

    private Seat joinAll(String name) throws Exception {
        return join(
                name,
                DEFAULT,
                _ -> {},
                servers.stream().map(server -> EtcdServer.url(server.port)).toArray(String[]::new));
    }

    private EtcdServer find(boolean leader) throws Exception {
        for (EtcdServer server : servers) {
            if ((server.leader() == server.id()) == leader) {
                return server;
            }
        }
        throw new AssertionError("there is no leader");
    }

    /** Its clients still reach it, but whatever it and its peers send each other is lost without notice. */
    private void cutOff(EtcdServer victim) {
        for (int i = 0; i < 3; i++) {
            relays.get(i).mute(servers.get(i).equals(victim) ? _ -> true : victim::hasDialled);
        }
    }
}
