package dev.hawser.etcd;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.HawserException;
import dev.hawser.Node;
import dev.hawser.etcd.Membership.Joined;
import dev.hawser.etcd.Membership.Left;
import dev.hawser.etcd.Membership.Reachable;
import dev.hawser.etcd.Membership.Republished;
import dev.hawser.etcd.Membership.Unreachable;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** An etcd that restarts, freezes, forgets or cannot be reached. */
@Tag("slow")
class OutageTest extends Cluster {
    @Test
    void aRestartOfEtcdCostsNobodyItsLeaseAndTheWatchGoesOn() throws Exception {
        Seat a = join("a", LONG);
        Seat b = join("b", LONG);
        Member member = a.awaitMember("b");

        etcd.kill();
        assertThat(a.awaitEvent(Unreachable.class, 1).cause()).hasMessageContaining("127.0.0.1:" + etcd.port);
        etcd.start();
        a.awaitEvent(Reachable.class, 1);

        etcd.put("c", memberValue(1), etcd.grant());
        a.awaitMember("c");
        b.awaitMember("c");
        assertThat(member.lease().isLive()).isTrue();
        assertThat(b.events(Republished.class)).isEmpty();
        b.membership().close();
        assertThat(a.awaitEvent(Left.class, 1).member()).isEqualTo(member);
    }

    @Test
    void anEtcdThatLostItsDataIsFilledAgainAndNobodyLeaves() throws Exception {
        Seat a = join("a", LONG);
        Seat b = join("b", LONG);
        Member member = a.awaitMember("b");

        etcd.kill();
        etcd.loseData();
        etcd.start();

        a.awaitEvent(Republished.class, 1);
        b.awaitEvent(Republished.class, 1);
        etcd.put("c", memberValue(1), etcd.grant());
        a.awaitMember("c");
        assertThat(member.lease().isLive()).isTrue();
    }

    @Test
    void whenAllAreCutOffUntilTheirLeasesExpireOnlyTheOneThatStaysAwayLeaves() throws Exception {
        try (Relay toA = new Relay(etcd.port);
                Relay toB = new Relay(etcd.port)) {
            Seat a = join("a", SHORT, toA.port(), _ -> {});
            Seat b = join("b", SHORT, toB.port(), _ -> {});
            long deadOnesLease = etcd.grant();
            etcd.put("dead", memberValue(1), deadOnesLease);
            Member dead = a.awaitMember("dead");
            toA.cut();
            toB.cut();
            Member living = a.awaitMember("b");
            etcd.revoke(deadOnesLease);
            await(
                    "both to expire",
                    () -> etcd.get("a").isEmpty() && etcd.get("b").isEmpty());
            assertThat(a.membership().members()).containsExactly(living, dead);

            int before = a.events(Reachable.class).size();
            toA.mend();
            a.awaitEvent(Reachable.class, before + 1);
            toB.mend();
            b.awaitEvent(Republished.class, 1);

            await("the dead one's release", () -> dead.lease().ended().isDone());
            assertThat(a.membership().members()).containsExactly(living);
            assertThat(living.lease().isLive()).isTrue();
            a.membership().close();
            b.membership().close();
        }
    }

    @Test
    void anEtcdThatWasFrozenForLongerThanTheTimeToLiveTakesNobodyWithIt() throws Exception {
        Seat a = join("a", SHORT);
        Seat b = join("b", SHORT);
        long lease = etcd.grant();
        etcd.put("dead", memberValue(1), lease);
        List<Member> living = List.of(a.awaitMember("b"), b.awaitMember("a"));
        List<Member> dead = List.of(a.awaitMember("dead"), b.awaitMember("dead"));

        etcd.signal("STOP");
        try {
            Thread.sleep(SHORT.plusMillis(500));
            assertThat(a.awaitEvent(Unreachable.class, 1).cause()).isInstanceOf(HawserException.Timeout.class);
        } finally {
            etcd.signal("CONT");
        }
        etcd.revoke(lease);

        await(
                "absences to count again",
                () -> dead.stream().noneMatch(member -> member.lease().isLive()));
        assertThat(living).allMatch(member -> member.lease().isLive());
    }

    @Test
    void aCompactedWatchIsMadeGoodByAListing() throws Exception {
        long lease = etcd.grant();
        etcd.put("stays", memberValue(1), lease);
        etcd.put("goes", memberValue(2), lease);
        etcd.put("restarts", memberValue(3), lease);
        Compactor compactor = new Compactor(() -> {
            etcd.delete("goes");
            etcd.put("restarts", memberValue(4), lease);
            etcd.compact(etcd.put("comes", memberValue(5), lease));
            return true;
        });

        Seat a = join("a", LONG, etcd.port, builder -> builder.client(client -> client.interceptor(compactor)));

        a.awaitEvent(Left.class, 2);
        a.awaitEvent(Joined.class, 5);
        assertThat(compactor.compactedAt())
                .isEqualTo(etcd.get("comes").getFirst().getModRevision());
        assertThat(a.events(Left.class))
                .extracting(left -> left.member().incarnation())
                .containsExactlyInAnyOrder(2L, 3L);
        assertThat(a.membership().members()).extracting(Member::incarnation).containsExactly(5L, 4L, 1L);
        etcd.delete("stays");
        assertThat(a.awaitEvent(Left.class, 3).member().name()).isEqualTo("stays");
    }

    @Test
    void withoutEtcdJoinGivesUpAndCloseStillReleases() throws Exception {
        etcd.put("b", memberValue(1), etcd.grant());
        Seat a = join("a", LONG);
        Member member = a.awaitMember("b");
        etcd.kill();

        a.membership().close();
        assertThat(member.lease().ended()).isCompleted();

        Node node = node();
        assertThatThrownBy(() ->
                        Membership.builder(node, "c", EtcdServer.url(etcd.port)).join(Duration.ofMillis(300)))
                .isInstanceOf(HawserException.Timeout.class)
                .hasMessageContaining("could not grant a lease in etcd");
        assertThat(node.leases()).isEmpty();
    }
}
