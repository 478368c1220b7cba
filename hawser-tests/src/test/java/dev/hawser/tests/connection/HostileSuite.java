package dev.hawser.tests.connection;

import static dev.hawser.tests.connection.Pair.PATIENCE;
import static dev.hawser.tests.connection.RawPeer.hello;
import static dev.hawser.tests.support.HandFrames.data;
import static dev.hawser.tests.support.HandFrames.frame;
import static dev.hawser.tests.support.HandFrames.grant;
import static dev.hawser.tests.support.HandFrames.header;
import static dev.hawser.tests.support.Jobs.failureOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.text.Addresses;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.ControlCodec;
import dev.hawser.internal.wire.Frames;
import dev.hawser.tests.support.Ledger;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Rig;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;

/** A peer that misbehaves loses its own connection, with a reason, while the listener and its other clients go on. */
abstract class HostileSuite {
    private static final byte[] MAGIC = ControlCodec.magic();

    abstract Medium medium();

    private static Map<String, List<byte[]>> badOpenings() {
        byte[] oversized = hello(ControlCodec.VERSION);
        oversized[7] = 0x7f;
        return Map.of(
                "first bytes are 0x", List.of(new byte[] {0, 1, 2}),
                "first bytes are \"GET / HT\"", List.of("GET / HTTP/1.0\r\n\r\n".getBytes(StandardCharsets.US_ASCII)),
                "no protocol version", List.of(MAGIC, hello(9)),
                "outside the limits of 8 to 4200", List.of(MAGIC, Arrays.copyOf(oversized, 12)),
                "did not begin with a hello", List.of(MAGIC, ControlCodec.encode(new Control.PathUp(0, 1))));
    }

    private static Map<String, List<byte[]>> badTraffic() {
        byte[] oversized = data(0, 0);
        oversized[6] = 2;
        return Map.of(
                "outside the limits of 8 to 65792", List.of(oversized),
                "unknown type 99", List.of(frame(99, 0, 0, new byte[8])),
                "over the max-message-size", List.of(data(0, 0, header(0, Integer.MAX_VALUE))),
                "never sent", List.of(grant(0, 8, 1024, 0)),
                "the limit is 4 streams", List.of(grant(Frames.log(4, false), 0, 0, 0)),
                "beyond its grant", List.of(data(0, 0, new byte[1032])),
                "in the middle of a message",
                        List.of(
                                data(0, 0, header(0, 16)),
                                ControlCodec.encode(new Control.Close(Control.Cause.DONE, "", List.of()))));
    }

    @Test
    void aBadOpeningIsAnsweredWithItsReason() throws Exception {
        try (Pair pair = new Pair(medium())) {
            for (Map.Entry<String, List<byte[]>> bad : badOpenings().entrySet()) {
                try (RawPeer raw = new RawPeer(pair.listener)) {
                    raw.write(bad.getValue().toArray(byte[][]::new));
                    assertThat(raw.farewell().reason()).contains(bad.getKey());
                }
            }
            Rig.await(
                    "the errors to be counted",
                    () -> pair.serverNode.count(Counter.HANDSHAKE_ERRORS)
                            == badOpenings().size());
            assertStillServing(pair);
        }
    }

    @Test
    void aClientIsToldWhatIsWrongWithItsServer() throws Exception {
        try (Pair pair = new Pair(medium());
                ServerSocket server = new ServerSocket(0, 8, InetAddress.ofLiteral(medium().host()))) {
            String address = Addresses.format((InetSocketAddress) server.getLocalSocketAddress());
            for (Map.Entry<String, List<byte[]>> bad : badOpenings().entrySet()) {
                Future<Connection> dial = pair.clientNode.connectAsync(address);
                try (RawPeer raw = new RawPeer(server.accept())) {
                    raw.readFrame();
                    raw.write(bad.getValue().toArray(byte[][]::new));
                    assertThat(failureOf(dial))
                            .isInstanceOf(HawserException.Protocol.class)
                            .hasMessageContaining(bad.getKey());
                }
            }
            assertThatThrownBy(() -> pair.clientNode.connect(
                            address,
                            Options.builder().set("handshake-timeout", "1s").build()))
                    .isInstanceOf(HawserException.Timeout.class)
                    .hasMessageContaining("sent no hello");
            assertStillServing(pair);
        }
    }

    @Test
    void badTrafficEndsItsConnectionWithAProtocolError() throws Exception {
        try (Pair pair =
                new Pair(medium(), medium().options().set(Option.WINDOW, 1024).build())) {
            for (Map.Entry<String, List<byte[]>> bad : badTraffic().entrySet()) {
                try (RawPeer raw = new RawPeer(pair.listener)) {
                    raw.write(MAGIC, hello(ControlCodec.VERSION));
                    Connection victim = pair.listener.accept(PATIENCE);
                    raw.write(bad.getValue().toArray(byte[][]::new));
                    assertThat(failureOf(victim.closed()))
                            .isInstanceOf(HawserException.Protocol.class)
                            .hasMessageContaining(bad.getKey());
                    assertThat(raw.farewell().cause()).isEqualTo(Control.Cause.PROTOCOL);
                }
            }
            assertStillServing(pair);
        }
    }

    @Test
    void silentClientsAreLimitedInNumberAndTime() throws Exception {
        try (Pair pair = new Pair(
                        medium(),
                        medium().options().set(Option.MAX_HANDSHAKES, 2).build());
                RawPeer first = new RawPeer(pair.listener);
                RawPeer second = new RawPeer(pair.listener);
                RawPeer third = new RawPeer(pair.listener)) {
            assertThat(first.farewell().reason()).contains("max-handshakes");
            assertThat(Ledger.kinds(pair.serverNode).stream().filter("handshake"::equals))
                    .hasSizeLessThanOrEqualTo(2);
            assertStillServing(pair);
            assertThat(second.farewell().cause()).isEqualTo(Control.Cause.REFUSED);
            third.write(MAGIC);

            Listener hasty = pair.serverNode.listen(
                    medium().host() + ":0",
                    Options.builder().set("handshake-timeout", "200ms").build());
            try (RawPeer silent = new RawPeer(hasty)) {
                assertThatThrownBy(silent::readFrame).isInstanceOf(java.io.EOFException.class);
            }
        }
    }

    @Test
    void connectionsThatNobodyAcceptsAreLimited() throws Exception {
        try (Pair pair = new Pair(
                medium(), medium().options().set(Option.ACCEPT_QUEUE, 1).build())) {
            Connection waiting = pair.clientNode.connect(Pair.address(pair.listener));
            assertThatThrownBy(() -> pair.clientNode.connect(Pair.address(pair.listener)))
                    .isInstanceOf(HawserException.Refused.class)
                    .hasMessageContaining("accept-queue");
            Pair.exchange(waiting, pair.listener.accept(PATIENCE));
        }
    }

    private void assertStillServing(Pair pair) throws Exception {
        Pair.exchange(pair.client, pair.server);
        Connection fresh = pair.clientNode.connect(Pair.address(pair.listener));
        Pair.exchange(fresh, pair.listener.accept(PATIENCE));
        medium().assertCarried(fresh);
    }
}
