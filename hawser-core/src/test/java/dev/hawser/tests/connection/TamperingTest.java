package dev.hawser.tests.connection;

import static dev.hawser.tests.connection.Pair.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Message;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Secret;
import dev.hawser.Transport;
import dev.hawser.tests.support.Baseline;
import dev.hawser.tests.support.Jobs;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Noise;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * A relay changes one frame of a connection with a secret, for each frame in turn. Between them, those are the hellos and proofs, the frames that try shared memory and RDMA, DATA, GRANT, ASK, CANCEL, PING, PONG and CLOSE.
 */
@Tag("slow")
class TamperingTest {
    private static final byte[] MARK = "a payload that must not be seen".getBytes(StandardCharsets.US_ASCII);
    private static final List<byte[]> MESSAGES = List.of(MARK, Noise.bytes(3000, 1), MARK);

    // The device's name rules out shared memory and RDMA, in ways that take frames.
    private static final Options OPTIONS = Medium.SHM
            .options()
            .set(Option.SECRET, Secret.of(Noise.bytes(32, 7)))
            .set("window", "1 KiB")
            .set("heartbeat", "50ms")
            .set("handshake-timeout", "2s")
            .set("close-timeout", "1s")
            .build();

    @AutoClose
    private final Node server =
            Node.open(OPTIONS.toBuilder().set("device", "none").build());

    @AutoClose
    private final Node client = Node.open(OPTIONS);

    TamperingTest() throws HawserException {}

    /** What the server's application saw. */
    private static final class Seen {
        final List<byte[]> messages = new CopyOnWriteArrayList<>();
        volatile boolean cleanEnd;
        volatile Transport transport;
    }

    @ParameterizedTest
    @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "ASK_FOR_CLEAR")
    void noChangedFrameIsDeliveredAndNoCutIsACleanEnd(Tamperer.Change change) throws Exception {
        Tamperer earlier = new Tamperer(null, false, -1, null);
        assertThat(converse(earlier, Options.defaults()).cleanEnd).isTrue();
        int refusals = 0;
        for (boolean toServer : List.of(true, false)) {
            for (int index = 0; index < earlier.frames(toServer).size(); index++) {
                Tamperer relay = new Tamperer(change, toServer, index, earlier);
                Seen seen = converse(relay, Options.defaults());
                assertThat(seen.messages).containsExactlyElementsOf(MESSAGES.subList(0, seen.messages.size()));
                assertThat(!seen.cleanEnd || seen.messages.size() == MESSAGES.size())
                        .as("frame %d", index)
                        .isTrue();
                if (toServer && relay.struckBeforeLongest() && change != Tamperer.Change.REPEAT) {
                    assertThat(seen.cleanEnd).as("frame %d", index).isFalse();
                }
                assertThat(relay.hasSeen(MARK)).isFalse();
                refusals += seen.cleanEnd ? 0 : 1;
            }
        }
        assertThat(refusals).isGreaterThan(10);
        Baseline.awaitIdle(server);
        Baseline.awaitIdle(client);
    }

    @ParameterizedTest
    @CsvSource({"true, true, SECRET", "true, false, SECRET", "false, true, SECRET", "false, false, NONE"})
    void aSecretEncryptsUnlessBothEndsTurnThatDown(boolean atClient, boolean atServer, Transport.Protection expected)
            throws Exception {
        Tamperer relay = new Tamperer(null, false, -1, null);
        Seen seen = converse(relay, encrypting(atClient), encrypting(atServer));
        assertThat(seen.cleanEnd).isTrue();
        assertThat(seen.transport.protection()).isEqualTo(expected);
        assertThat(relay.hasSeen(MARK)).isEqualTo(expected == Transport.Protection.NONE);
    }

    @Test
    void norCanARelayTurnItDownForThem() throws Exception {
        for (boolean toServer : List.of(true, false)) {
            Tamperer relay = new Tamperer(Tamperer.Change.ASK_FOR_CLEAR, toServer, 0, null);
            Seen seen = converse(relay, encrypting(toServer), encrypting(!toServer));
            assertThat(seen.transport).isNull();
            assertThat(relay.hasSeen(MARK)).isFalse();
        }
    }

    private static Options encrypting(boolean encrypts) {
        return Options.builder().set(Option.SECRET_ENCRYPTS, encrypts).build();
    }

    private Seen converse(Tamperer relay, Options both) throws Exception {
        return converse(relay, both, both);
    }

    private Seen converse(Tamperer relay, Options dialling, Options listening) throws Exception {
        Seen seen = new Seen();
        CompletableFuture<Connection> accepted = new CompletableFuture<>();
        try (relay;
                Listener listener = server.listen("127.0.0.1:0", listening)) {
            listener.onAccept(connection -> {
                seen.transport = connection.transport();
                connection.onMessage(message -> serve(message, seen));
                accepted.complete(connection);
            });
            try (Connection connection = client.connect(relay.start(listener.address()), dialling)) {
                connection.send(MESSAGES.get(0));
                assertThat(connection.call(MARK, PATIENCE).toByteArray()).isEqualTo(MARK);
                // This call is cancelled, and lasts long enough for a heartbeat.
                assertThat(Jobs.failureOf(connection.callAsync(new byte[0], Duration.ofMillis(80))))
                        .isInstanceOf(HawserException.class);
                connection.send(MESSAGES.get(1));
                connection.send(MESSAGES.get(2));
            } catch (IOException _) {
                // What matters is what the server saw.
            }
            if (accepted.isDone()) {
                seen.cleanEnd = Jobs.failureOf(accepted.join().inputEnded()) == null;
            }
        }
        return seen;
    }

    private static void serve(Message message, Seen seen) throws Exception {
        if (!message.expectsReply()) {
            seen.messages.add(message.toByteArray());
        } else if (message.size() > 0) {
            message.reply(message);
        } else {
            Message kept = message.keep();
            var _ = kept.abandoned().thenRun(kept::close);
        }
    }
}
