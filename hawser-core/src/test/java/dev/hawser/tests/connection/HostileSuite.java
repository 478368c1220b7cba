package dev.hawser.tests.connection;

import static dev.hawser.tests.connection.Pair.PATIENCE;
import static dev.hawser.tests.connection.RawPeer.hello;
import static dev.hawser.tests.support.HandFrames.ask;
import static dev.hawser.tests.support.HandFrames.data;
import static dev.hawser.tests.support.HandFrames.frame;
import static dev.hawser.tests.support.HandFrames.grant;
import static dev.hawser.tests.support.HandFrames.header;
import static dev.hawser.tests.support.HandFrames.join;
import static dev.hawser.tests.support.HandFrames.record;
import static dev.hawser.tests.support.HandFrames.span;
import static dev.hawser.tests.support.HandFrames.unpadded;
import static dev.hawser.tests.support.HandFrames.word;
import static dev.hawser.tests.support.HandFrames.words;
import static dev.hawser.tests.support.Jobs.failureOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Region;
import dev.hawser.internal.text.Addresses;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.ControlCodec;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Records;
import dev.hawser.tests.support.Ledger;
import dev.hawser.tests.support.Logs;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Rig;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** A peer that misbehaves loses its own connection, with a reason, while the listener and its other clients go on. */
abstract class HostileSuite {
    private static final byte[] MAGIC = ControlCodec.magic();
    private static final int WINDOW = 1024;
    private static final int MAX_MESSAGE = 4096;
    private static final int REPLIES = Frames.log(0, true);
    private static final int END = Frames.END;

    /** Frames that end a connection, and the words that must name the cause. */
    private record Offence(String cause, List<byte[]> frames) {}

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

    private static List<Offence> badFrames() {
        byte[] oversized = data(0, 0);
        oversized[6] = 2;
        return List.of(
                offence("outside the limits of 8 to 65792", oversized),
                offence("unknown type 99", frame(99, 0, 0, words(0))),
                offence("unknown type 5", frame(Frames.CREDIT, 0, 0, words(0))),
                offence("a data frame is empty", data(0, 0)),
                offence("a data frame is empty", frame(Frames.DATA, Frames.ACKS_MESSAGES, 0, words(0, 0))),
                offence("type 32 is cut short", frame(Frames.SPAN, 0, 0, words(0, 0))),
                offence("a span's length is 0", span(0, 0, 0)),
                offence("outside the limits of 1 to 1048832", span(0, 0, Frames.MAX_SPAN + 1)),
                offence("outside the limits of 1 to 1048832", span(0, 0, -1)),
                offence("the limit is 4 streams", span(Frames.log(4, false), 0, 8, new byte[8])),
                offence("type 2 is cut short", frame(Frames.GRANT, 0, 0, words(0, 0))),
                offence("type 6 is cut short", frame(Frames.ASK, 0, 0, words(0, 0, 0))),
                offence("type 3 is cut short", frame(Frames.PING, 0, 0)),
                offence("the limit is 4 streams", grant(Frames.log(4, false), 0, 0, 0)),
                offence("the limit is 4 streams", close(Frames.log(4, true), 0)),
                offence("Ready out of turn", ControlCodec.encode(new Control.Ready())),
                offence("hello twice", hello(ControlCodec.VERSION)));
    }

    private static List<Offence> badPositions() {
        List<Offence> offences = new ArrayList<>(List.of(
                offence("beyond its grant", data(0, 0, new byte[WINDOW + 8])),
                offence("beyond its grant", data(REPLIES, WINDOW - 7, new byte[8])),
                offence("beyond its grant", data(0, 0, new byte[WINDOW]), data(0, 2 * WINDOW, new byte[8])),
                offence("beyond its grant", span(0, WINDOW, 8, new byte[8])),
                offence("never sent", frame(Frames.SPAN, Frames.ACKS_REPLIES, 0, words(0, 8, 8))),
                offence("never sent", grant(0, 1, WINDOW, 0)),
                offence("never sent", frame(Frames.DATA, Frames.ACKS_MESSAGES, 0, words(0, 8, 0))),
                offence("never sent", frame(Frames.DATA, Frames.ACKS_REPLIES, 0, words(0, 8, 0))),
                offence("never sent", close(REPLIES, 8)),
                offence("impossible position", close(0, -8)),
                offence("asked for room", ask(0, 0, 1, WINDOW + 8, WINDOW + 8)),
                offence("asked for room", ask(0, 0, 1, 16, 8)),
                offence("over the max-message-size", ask(0, Frames.WHOLE, 1, 0, MAX_MESSAGE + 24)),
                offence(
                        "beyond its grant",
                        ask(0, Frames.WHOLE, 1, 0, MAX_MESSAGE),
                        data(0, MAX_MESSAGE, new byte[8]))));
        for (long absurd : new long[] {-1, Long.MIN_VALUE, Long.MAX_VALUE}) {
            offences.add(offence("beyond its grant", data(0, absurd, new byte[8])));
            for (byte[] frame : List.of(
                    frame(Frames.DATA, Frames.ACKS_MESSAGES, 0, words(0, absurd, 0)),
                    span(0, absurd, 8),
                    grant(0, absurd, WINDOW, 0),
                    grant(0, 0, absurd, 1),
                    ask(0, 0, 1, absurd, absurd),
                    ask(0, END, 1, 0, absurd),
                    frame(Frames.ASK, 0, 0, words(0, 0, absurd, 1L << 32)))) {
                offences.add(offence("impossible position", frame));
            }
        }
        return offences;
    }

    private static List<Offence> badRecords() {
        List<Offence> offences = new ArrayList<>(List.of(
                offence("over the max-message-size", data(0, 0, header(Records.MESSAGE, MAX_MESSAGE + 1))),
                offence("over the max-message-size", data(0, 0, header(Records.MESSAGE, Integer.MAX_VALUE))),
                offence(
                        "over the max-message-size",
                        data(0, 0, words(Records.unpaddedHeader(MAX_MESSAGE + 1, Records.PLAIN)))),
                offence("header is cut short", data(0, 0, new byte[7])),
                offence("header is cut short", data(0, 0, unpadded(new byte[3]), new byte[5])),
                offence("header is cut short", data(0, 0, header(Records.MESSAGE, 8)), data(0, 8, new byte[9])),
                offence("header is cut short", data(0, 8, new byte[4]), data(0, 0, new byte[8])),
                offence("kind 0 among its replies", data(REPLIES, 0, unpadded(new byte[3]))),
                offence("without its timing", data(0, 0, record(Records.REQUEST, 7))),
                offence("over the max-message-size", data(0, 0, header(Records.REQUEST, MAX_MESSAGE + 9))),
                offence("an error of 3 bytes", data(REPLIES, 0, record(Records.ERROR, 3))),
                offence("kind 2 among its messages", data(0, 0, header(Records.REPLY, 8)), data(0, 8, new byte[8]))));
        for (int kind = 0; kind < 8; kind++) {
            if (kind > Records.REQUEST) {
                offences.add(offence("kind " + kind + " among its messages", data(0, 0, record(kind, 8))));
            }
            if (kind < Records.REPLY || kind > Records.DRAIN) {
                offences.add(offence("kind " + kind + " among its replies", data(REPLIES, 0, record(kind, 8))));
            }
        }
        return offences;
    }

    private static List<Offence> badEnds() {
        byte[] begun = data(0, 0, header(Records.MESSAGE, 16));
        return List.of(
                offence("ended its stream in the middle of a message", begun, ask(0, END, 1, 8, 8)),
                offence("ended its stream in the middle of a message", ask(0, END, 1, 0, 8), begun),
                offence("after the end of its stream", ask(0, END, 1, 0, 0), data(0, 0, new byte[8])),
                offence("after the end of its stream", data(0, 0, new byte[16]), ask(0, END, 1, 8, 8)),
                offence("after the end of its stream", data(0, 16, new byte[8]), ask(0, END, 1, 0, 8)),
                offence("after the end of its stream", ask(0, END, 1, 0, 8), data(0, 16, new byte[8])),
                offence("moved the end of its stream", ask(0, END, 1, 0, 8), ask(0, END, 2, 0, 16)),
                offence("moved the end of its stream", ask(0, END, 1, 0, 16), ask(0, END, 2, 0, 8)),
                offence("clean close in the middle of a message", begun, close(0, 0)),
                offence("clean close in the middle of a message", data(0, 8, new byte[8]), close(0, 0)));
    }

    /** Each log alone stays within what a connection may hold for gaps. */
    private static Offence gapsInEveryLog() {
        return offence(
                "gaps ahead of missing frames",
                IntStream.range(0, 8 * 400)
                        .mapToObj(i -> data(i % 8, 8 + i / 8 * 2, new byte[1]))
                        .toArray(byte[][]::new));
    }

    private static Offence offence(String cause, byte[]... frames) {
        return new Offence(cause, List.of(frames));
    }

    private static byte[] close(int log, int received) {
        return ControlCodec.encode(
                new Control.Close(Control.Cause.DONE, "", List.of(new Control.Receipt(log, received))));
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
        try (Pair pair = narrowPair();
                Logs logs = Logs.collect()) {
            for (List<Offence> offences :
                    List.of(badFrames(), badPositions(), badRecords(), badEnds(), List.of(gapsInEveryLog()))) {
                for (Offence offence : offences) {
                    try (RawPeer raw = new RawPeer(pair.listener)) {
                        assertEnds(greet(pair, raw), raw, offence);
                    }
                }
            }
            assertThat(logs.containing("internal error")).isEmpty();
            assertStillServing(pair);
        }
    }

    @Test
    void anAcknowledgementWhereNoFrameCanEndIsAProtocolError() throws Exception {
        try (Pair pair = narrowPair();
                Region region = pair.serverNode.allocate(21)) {
            // The log has a message in place up to 29, with its header up to 8, and then a copied one up to 45.
            for (int odd : new int[] {4, 11, 32, 44}) {
                for (byte[] lie : List.of(
                        grant(0, odd, WINDOW, 0),
                        frame(Frames.DATA, Frames.ACKS_MESSAGES, 0, words(0, odd, 0)),
                        close(0, odd))) {
                    try (RawPeer raw = new RawPeer(pair.listener)) {
                        Connection victim = greet(pair, raw);
                        CompletableFuture<Void> inPlace = victim.sendInPlace(region);
                        victim.send(new byte[8]);
                        assertThat(word(raw.next(Frames.DATA), 1)).isZero();
                        assertThat(word(raw.next(Frames.DATA), 1)).isEqualTo(29);
                        assertEnds(victim, raw, offence("where no frame has ended", lie));
                        assertThat(failureOf(inPlace) == null).isEqualTo(odd > 29);
                    }
                }
            }
            assertStillServing(pair);
        }
    }

    @Test
    void framesThatOverlapComeEarlyOrComeTwiceAreReadOnceAndInOrder() throws Exception {
        byte[] first = "an unpadded message, cut in three".getBytes(StandardCharsets.US_ASCII);
        byte[] log = join(unpadded(first), record(Records.MESSAGE, 3), unpadded(new byte[] {7}));
        try (Pair pair = narrowPair();
                RawPeer raw = new RawPeer(pair.listener)) {
            Connection victim = greet(pair, raw);
            raw.write(ask(0, END, 1, 0, log.length));
            raw.write(ask(1, END, 1, 0, 0));
            for (int[] range : new int[][] {{57, 66}, {24, 33}, {12, 30}, {24, 66}, {0, 16}, {0, 66}}) {
                raw.write(data(0, range[0], Arrays.copyOfRange(log, range[0], range[1])));
            }
            assertThat(Pair.next(victim)).isEqualTo(first);
            assertThat(Pair.next(victim)).containsExactly(0, 0, 0);
            assertThat(Pair.next(victim)).containsExactly(7);
            assertThat(victim.receive(PATIENCE)).isNull();
            victim.abort();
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

    private Pair narrowPair() throws Exception {
        return new Pair(
                medium(),
                medium().options()
                        .set(Option.WINDOW, WINDOW)
                        .set(Option.MAX_MESSAGE_SIZE, MAX_MESSAGE)
                        .build());
    }

    private static Connection greet(Pair pair, RawPeer raw) throws Exception {
        raw.write(MAGIC, hello(ControlCodec.VERSION));
        return pair.listener.accept(PATIENCE);
    }

    private static void assertEnds(Connection victim, RawPeer raw, Offence offence) throws Exception {
        raw.write(join(offence.frames().toArray(byte[][]::new)));
        assertThat(failureOf(victim.closed()))
                .as(offence.cause())
                .isInstanceOf(HawserException.Protocol.class)
                .hasMessageContaining(offence.cause());
        Control.Close farewell = raw.farewell();
        assertThat(farewell.cause()).isEqualTo(Control.Cause.PROTOCOL);
        assertThat(farewell.reason()).contains(offence.cause());
    }

    private void assertStillServing(Pair pair) throws Exception {
        Pair.exchange(pair.client, pair.server);
        Connection fresh = pair.clientNode.connect(Pair.address(pair.listener));
        Pair.exchange(fresh, pair.listener.accept(PATIENCE));
        medium().assertCarried(fresh);
    }
}
