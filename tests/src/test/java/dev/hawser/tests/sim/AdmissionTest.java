package dev.hawser.tests.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Secret;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.ControlCodec;
import dev.hawser.internal.wire.Violation;
import dev.hawser.testkit.sim.Host;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.rdma.Profile;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A meddler in the middle has no secret. It records, replays, reflects and alters what the two ends write. */
class AdmissionTest extends Simulated {
    private static final Secret WRONG = Secret.of("not the secret of the server".getBytes(StandardCharsets.US_ASCII));
    private static final int HELLO = 0;
    private static final int PROOF = 1;

    /** The writes of the last handshake that was recorded, by whether the dialer made them. */
    private final Map<Boolean, List<byte[]>> recorded = Map.of(true, new ArrayList<>(), false, new ArrayList<>());

    private final Set<Member> usedRdma = new HashSet<>();
    private Member stranger;

    private interface Meddling {
        byte[] replace(boolean fromDialer, int write, byte[] written);
    }

    AdmissionTest() {
        super(false);
    }

    @BeforeEach
    void startNodes() {
        client = start("client", Cluster.SECRET);
        server = start("server", Cluster.SECRET);
        stranger = start("stranger", WRONG);
        server.listen(() -> Script.BRIEF.then(Script.Ending.HOLD));
        stranger.listen(() -> Script.BRIEF);
    }

    @Test
    void noRdmaCallIsMadeUntilTheSecretIsProved() {
        meddle((fromDialer, write, written) -> {
            assertThat(write > PROOF || usedRdma.isEmpty()).isTrue();
            return written;
        });

        End end = connect(Script.BRIEF);
        end.peer().resume();
        cluster.awaitEnd(end);

        cluster.assertCarried(end, true);
        assertThat(usedRdma).containsExactlyInAnyOrder(client, server);
    }

    @Test
    void aWrongOrMissingSecretIsRefusedInBothDirections() {
        Member open = start("open", Secret.NONE);
        open.listen(() -> Script.BRIEF);

        assertThat(refusal(stranger, server)).hasMessageContaining("different secrets");
        assertThat(refusal(open, server)).hasMessageContaining("the client has none");
        assertThat(refusal(client, open)).hasMessageContaining("the server has none");
    }

    @Test
    void aClientsHandshakeCannotBeReplayed() {
        recordAConnection();
        meddle((fromDialer, write, written) ->
                fromDialer && write <= PROOF ? recorded.get(true).get(write) : written);

        assertThat(refusal(stranger, server)).hasMessageContaining("different secrets");
    }

    @Test
    void aServersHandshakeCannotBeReplayed() {
        recordAConnection();
        meddle((fromDialer, write, written) ->
                !fromDialer && write <= PROOF ? recorded.get(false).get(write) : written);

        assertThat(refusal(client, stranger)).hasMessageContaining("proof of the secret is wrong");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aProofCannotBeReflected(boolean withTheHello) {
        List<byte[]> clients = new ArrayList<>();
        meddle((fromDialer, write, written) -> {
            if (fromDialer) {
                clients.add(written);
            }
            return !fromDialer && (write == PROOF || withTheHello) ? clients.get(write) : written;
        });

        assertThat(refusal(client, stranger)).hasMessageContaining("proof of the secret is wrong");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aChangeToAnyByteOfAHelloOrAProofFailsTheHandshake(boolean side) {
        recordAConnection();
        for (int frame : new int[] {HELLO, PROOF}) {
            for (int i = frame == HELLO ? 0 : ControlCodec.HEADER;
                    i < recorded.get(side).get(frame).length;
                    i++) {
                int at = i;
                meddle((fromDialer, write, written) -> {
                    byte[] changed = written.clone();
                    if (fromDialer == side && write == frame) {
                        changed[at] ^= 1;
                    }
                    return changed;
                });
                assertThat(refusal(client, server)).isNotNull();
            }
        }
    }

    @Test
    void aResumeWithoutTheSecretFailsEvenThroughAListenerThatNeedsNone() throws Exception {
        End victim = recordAConnection();
        UUID id = hello(recorded.get(false).get(HELLO)).nonce();
        Member open = start("open", Secret.NONE);
        Listener sideDoor = server.node()
                .listen(
                        ":9000",
                        Options.builder().set(Option.SECRET, Secret.NONE).build());
        askToResume(id, hello(recorded.get(true).get(HELLO)).incarnation());

        assertThat(refusal(stranger, server)).hasMessageContaining("no such connection to resume");
        assertThat(refusal(open, server)).hasMessageContaining("the client has none");
        assertThat(refusal(open, "server:9000")).hasMessageContaining("no such connection to resume");

        var _ = sideDoor.closeAsync();
        assertThat(victim.peer().hasEnded()).isFalse();
    }

    @Test
    void aResumeOfAnUnknownConnectionOrAnothersFails() {
        client = start("open-client", Secret.NONE);
        server = start("open-server", Secret.NONE);
        server.listen(() -> Script.IDLE);
        recordAConnection();
        long incarnation = hello(recorded.get(true).get(HELLO)).incarnation();

        askToResume(new UUID(1, 2), incarnation);
        assertThat(refusal(client, server)).hasMessageContaining("no such connection to resume");
        askToResume(hello(recorded.get(false).get(HELLO)).nonce(), incarnation + 1);
        assertThat(refusal(client, server)).hasMessageContaining("no such connection to resume");
    }

    @Test
    void aGenuineResumeCannotBeReplayed() {
        connect(Script.IDLE);
        record();
        model.brokenUnlessOnRails(1);
        sim.tcp().reset(client.process());
        sim.runFor(Duration.ofSeconds(1));
        assertThat(hello(recorded.get(true).get(HELLO)).resumeAttempt()).isOne();
        assertThat(server.process().count(Kind.SOCKET)).isOne();

        meddle((fromDialer, write, written) ->
                fromDialer && write <= PROOF ? recorded.get(true).get(write) : written);

        assertThat(refusal(stranger, server)).hasMessageContaining("no such connection to resume");
    }

    @Test
    void theAcceptHookSeesOnlyProvedClientsAndTheLimitsHold() throws Exception {
        List<String> seen = new ArrayList<>();
        Member banned = start("banned", Cluster.SECRET);
        Member third = start("third", Cluster.SECRET);
        server.closeListener();
        cluster.await("the listener closes", server::listenerIsClosed);
        Listener listener = server.node()
                .listen(
                        server.address(),
                        Cluster.options("max-connections=3", "max-per-address=2"),
                        (address, name) -> {
                            seen.add(name + "@" + address.getAddress().getHostAddress());
                            return !name.equals("banned");
                        });
        listener.onAccept(connection -> server.adopt(connection, false, Script.IDLE));

        refusal(stranger, server);
        assertThat(refusal(banned, server)).hasMessageContaining("accept filter");
        assertThat(seen).containsExactly("banned@" + banned.host.address().getHostAddress());
        End first = connect(Script.IDLE);
        connect(Script.IDLE);
        assertThat(cluster.refusal(client, server)).hasMessageContaining("max-per-address");
        cluster.connect(third, server, Script.IDLE);
        assertThat(cluster.refusal(third, server)).hasMessageContaining("max-connections");
        first.close();
        sim.runFor(Duration.ofSeconds(1));
        cluster.connect(third, server, Script.IDLE);
        var _ = listener.closeAsync();
    }

    private Member start(String name, Secret secret) {
        Host host = sim.host(name, Profile.MLX5);
        Member member = cluster.start(
                host,
                host.newProcess(),
                Options.builder()
                        .set(Option.SECRET, secret)
                        .set(Option.NAME, name)
                        .build());
        member.process().faults(call -> {
            if (call == Call.CREATE_QUEUE_PAIR || call == Call.REGISTER || call == Call.OPEN_DEVICE) {
                usedRdma.add(member);
            }
            return false;
        });
        return member;
    }

    private HawserException refusal(Member from, Member to) {
        return refusal(from, to.address());
    }

    /** Returns why a connect failed, having checked that neither end spent anything on RDMA. */
    private HawserException refusal(Member from, String address) {
        usedRdma.clear();
        model.broken();
        Attempt attempt = from.dial(address, Options.defaults(), Script.BRIEF);
        cluster.await("connect ends", attempt::isOver);
        sim.runFor(Duration.ofMillis(10));
        model.calm();
        assertThat(attempt.end()).isNull();
        assertThat(usedRdma).isEmpty();
        return attempt.error();
    }

    private End recordAConnection() {
        record();
        End end = connect(Script.IDLE);
        sim.runFor(Duration.ofSeconds(1));
        return end;
    }

    private void record() {
        meddle((fromDialer, write, written) -> {
            recorded.get(fromDialer).add(written);
            return written;
        });
    }

    private void askToResume(UUID id, long incarnation) {
        meddle((fromDialer, write, written) -> {
            if (!fromDialer || write != HELLO) {
                return written;
            }
            Control.Hello real = hello(written);
            byte[] forged = ControlCodec.encode(new Control.Hello(
                    real.minVersion(),
                    real.maxVersion(),
                    real.features(),
                    real.mode(),
                    real.maxMessageSize(),
                    real.window(),
                    real.streams(),
                    real.rails(),
                    incarnation,
                    real.nonce(),
                    1,
                    id,
                    real.name(),
                    real.link()));
            return ByteBuffer.allocate(ControlCodec.MAGIC_LENGTH + forged.length)
                    .put(ControlCodec.magic())
                    .put(forged)
                    .array();
        });
    }

    private static Control.Hello hello(byte[] written) {
        try {
            return (Control.Hello) ControlCodec.decode(
                    MemorySegment.ofArray(written),
                    ControlCodec.MAGIC_LENGTH,
                    written.length - ControlCodec.MAGIC_LENGTH);
        } catch (Violation e) {
            throw new AssertionError(e);
        }
    }

    /** Applies to the sockets opened from now on, one at a time. Each frame of a handshake is one write. */
    private void meddle(Meddling meddling) {
        int[] writes = new int[2];
        sim.tcp().tamper((fromDialer, offset, written) -> {
            int side = fromDialer ? 0 : 1;
            writes[side] = offset == 0 ? 0 : writes[side] + 1;
            return List.of(meddling.replace(fromDialer, writes[side], written));
        });
    }
}
