package dev.hawser.etcd;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.Access;
import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Node;
import dev.hawser.Peer;
import dev.hawser.Region;
import dev.hawser.RemoteKey;
import dev.hawser.etcd.Membership.Joined;
import dev.hawser.etcd.Membership.Left;
import dev.hawser.etcd.Membership.NameTaken;
import dev.hawser.etcd.Membership.Rejected;
import dev.hawser.etcd.Membership.Republished;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Members that come and go while etcd is well. */
@Tag("slow")
class MembershipTest extends Cluster {
    @Test
    void membersSeeEachOtherAndOneThatLeavesTakesItsEtcdLeaseWithIt() throws Exception {
        Seat a = join("a", LONG, etcd.port, builder -> builder.addresses("127.0.0.1:7471", "[::1]:7471"));
        Seat b = join("b", LONG);
        Member aSeenByB = b.membership().members().getFirst();
        Member bSeenByA = a.awaitEvent(Joined.class, 1).member();
        assertThat(a.membership().members()).containsExactly(bSeenByA);
        assertThat(aSeenByB.addresses()).containsExactly("127.0.0.1:7471", "[::1]:7471");
        assertThat(etcd.get("a").getFirst().getValue().toString(UTF_8))
                .isEqualTo(memberValue(aSeenByB.incarnation()) + "address 127.0.0.1:7471\naddress [::1]:7471\n");
        long etcdLease = etcd.get("b").getFirst().getLease();

        b.membership().close();

        assertThat(etcd.hasLease(etcdLease)).isFalse();
        assertThat(aSeenByB.lease().ended()).isCompleted();
        assertThat(b.node().leases()).isEmpty();
        assertThat(b.events()).containsExactly(new Joined(aSeenByB), new Left(aSeenByB));
        assertThat(a.awaitEvent(Left.class, 1).member()).isEqualTo(bSeenByA);
        assertThat(bSeenByA.lease().ended()).isCompleted();
        assertThat(a.membership().members()).isEmpty();
    }

    @Test
    void theLinksOfAMemberAreReleasedWhenItsEtcdLeaseEndsAndItPublishesItselfAgain() throws Exception {
        Seat a = join("a", LONG);
        Seat b = join("b", LONG);
        Member member = a.awaitMember("b");
        String here = "127.0.0.1:" + EtcdServer.freePort();
        String there = "127.0.0.1:" + EtcdServer.freePort();
        Peer peer = member.lease().attach(a.node().peer("ab", List.of(new Peer.Route(here, there)), _ -> {}));
        b.node().peer("ab", List.of(new Peer.Route(there, here)), _ -> {});
        Connection link = peer.awaitConnection(PATIENCE);
        Listener listener = b.node().listen("127.0.0.1:0");
        Connection plain = member.lease()
                .attach(a.node().connect("127.0.0.1:" + listener.address().getPort()));

        etcd.revoke(etcd.get("b").getFirst().getLease());

        a.awaitEvent(Left.class, 1);
        assertThat(link.closed()).isDone();
        assertThat(plain.closed()).isDone();
        assertThatThrownBy(() -> peer.awaitConnection(PATIENCE)).isInstanceOf(HawserException.Closed.class);
        b.awaitEvent(Republished.class, 1);
        Member again = a.awaitEvent(Joined.class, 2).member();
        assertThat(again.incarnation()).isEqualTo(member.incarnation());
        assertThat(again.lease().isLive()).isTrue();

        etcd.delete("b");
        b.awaitEvent(Republished.class, 2);
        assertThat(a.awaitEvent(Joined.class, 3).member().name()).isEqualTo("b");
    }

    @Test
    void aMemberLosesTheMemoryExposedToItWhenItLeavesThoughItsConnectionLives() throws Exception {
        Seat a = join("a", LONG);
        Seat b = join("b", LONG);
        Listener listener = a.node().listen("127.0.0.1:0");
        Connection atB = b.node().connect("127.0.0.1:" + listener.address().getPort());
        Connection atA = listener.accept(PATIENCE);
        Region lent = a.node().allocate(64);
        lent.segment().setString(0, "lent");
        RemoteKey key =
                a.awaitMember("b").lease().expose(atA, lent, Access.READ).key();
        Region copy = b.node().allocate(64);
        atB.read(key, 0, copy, PATIENCE);
        assertThat(copy.segment().getString(0)).isEqualTo("lent");

        b.membership().close();
        a.awaitEvent(Left.class, 1);

        lent.segment().setString(0, "reused");
        assertThatThrownBy(() -> atB.read(key, 0, copy, PATIENCE)).isInstanceOf(HawserException.class);
        assertThat(copy.segment().getString(0)).isNotEqualTo("reused");
        assertThat(atB.closed()).isNotDone();
    }

    @Test
    void aKilledMemberLeavesAndItsSuccessorIsANewMember() throws Exception {
        Seat a = join("a", LONG);
        Process process = MemberProcess.start("b", etcd.port);
        Member killed;
        try {
            killed = a.awaitEvent(Joined.class, 1).member();
        } finally {
            assertThat(process.destroyForcibly().waitFor(PATIENCE)).isTrue();
        }
        await(
                "its entry to expire",
                () -> etcd.get("b").isEmpty() && a.membership().members().isEmpty());
        a.awaitEvent(Left.class, 1);
        assertThat(killed.lease().ended()).isCompleted();

        join("b", LONG);
        Member successor = a.awaitMember("b");
        assertThat(successor.incarnation()).isNotEqualTo(killed.incarnation());
        assertThat(successor.lease().isLive()).isTrue();
    }

    @Test
    void aDuplicateNameIsRefusedAndItsHolderIsUnharmed() throws Exception {
        Seat a = join("a", LONG);
        var before = etcd.get("a").getFirst();
        Node second = node();
        assertThatThrownBy(() -> Membership.builder(second, "a", EtcdServer.url(etcd.port))
                        .join(PATIENCE))
                .isInstanceOf(HawserException.Refused.class)
                .hasMessageContaining("the name 'a' is taken");
        assertThat(second.leases()).isEmpty();
        assertThat(etcd.get("a").getFirst().getModRevision()).isEqualTo(before.getModRevision());
        assertThat(a.events()).isEmpty();
    }

    @Test
    void aNodeWhoseNameWasTakenSaysSoAndReturnsOnceItIsFree() throws Exception {
        Seat a = join("a", LONG);
        long usurper = etcd.grant();
        etcd.put("a", memberValue(1), usurper);
        assertThat(a.awaitEvent(NameTaken.class, 1).cause()).hasMessageContaining(Long.toHexString(usurper));
        assertThat(etcd.get("a").getFirst().getLease()).isEqualTo(usurper);
        etcd.revoke(usurper);
        a.awaitEvent(Republished.class, 1);
        assertThat(etcd.get("a")).hasSize(1);
    }

    @Test
    void badEntriesAreReportedAndHideNoMember() throws Exception {
        Seat watching = join("watching", LONG);
        long lease = etcd.grant();
        // Together these exceed gRPC's default limit for one reply.
        for (int i = 0; i < 4; i++) {
            etcd.put("huge-" + i, "x".repeat(1_400_000), lease);
        }
        etcd.put("junk", "hello", lease);
        etcd.put("line\nbreak", memberValue(1), lease);
        etcd.put("unleased", memberValue(1), 0);
        for (int i = 0; i < 40; i++) {
            etcd.put("well-" + i, memberValue(i), lease);
        }
        Seat listing = join("zz", LONG);

        for (Seat seat : List.of(watching, listing)) {
            seat.awaitEvent(Joined.class, 41);
            assertThat(seat.membership().members()).hasSize(41);
            assertThat(seat.events(Rejected.class))
                    .hasSize(7)
                    .contains(
                            new Rejected("huge-0", "its value has 1400000 bytes, and the limit is 8192"),
                            new Rejected("junk", "its value does not begin with 'hawser-member 1'"),
                            new Rejected("unleased", "it has no etcd lease, so it would never end"))
                    .noneMatch(rejected -> rejected.name().contains("\n"));
        }
    }

    @Test
    void aHandlerThatThrowsOrBlocksDelaysNoRelease() throws Exception {
        CompletableFuture<Boolean> release = new CompletableFuture<>();
        Seat a = join(
                "a",
                LONG,
                etcd.port,
                builder -> builder.onEvent(_ -> {
                    release.join();
                    throw new IllegalStateException("as this test intends");
                }));
        try {
            long lease = etcd.grant();
            etcd.put("b", memberValue(1), lease);
            Member member = a.awaitMember("b");
            etcd.revoke(lease);
            member.lease().ended().get(PATIENCE.toSeconds(), TimeUnit.SECONDS);
            assertThat(a.membership().members()).isEmpty();
        } finally {
            release.complete(true);
        }
    }

    @Test
    void closingTheNodeWithdrawsIt() throws Exception {
        Seat a = join("a", LONG);
        a.node().close();
        await("its entry to go", () -> etcd.get("a").isEmpty());
        assertThatThrownBy(() -> Membership.builder(a.node(), "a", EtcdServer.url(etcd.port))
                        .join(Duration.ZERO))
                .isInstanceOf(HawserException.Closed.class);
    }
}
