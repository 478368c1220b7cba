package dev.hawser.tests.interop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.Option;
import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.text.Addresses;
import dev.hawser.interop.easyrdma.EasyRdma;
import dev.hawser.interop.easyrdma.EasyRdmaException;
import dev.hawser.interop.easyrdma.EasyRdmaException.Reason;
import dev.hawser.interop.easyrdma.ReceiveSession;
import dev.hawser.interop.easyrdma.ReceivedRegion;
import dev.hawser.interop.easyrdma.SendRegion;
import dev.hawser.interop.easyrdma.SendSession;
import dev.hawser.interop.easyrdma.SessionListener;
import dev.hawser.tests.support.Noise;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Hawser against the exact bytes of easyRDMA's wire, which a hand-made peer sends and reads. */
abstract class EasyWireSuite {
    static final Duration WAIT = Duration.ofSeconds(60);

    private static final byte[] SENDS = {'R', 'D', 'M', 'A', 1, 1, 0};
    private static final byte[] RECEIVES = {'R', 'D', 'M', 'A', 1, 1, 1};

    /** Set by the subclass, before each test. */
    EasyRdma easy;

    HandEnd peer;
    SessionListener listener;

    abstract <T> T await(CompletableFuture<T> future) throws Exception;

    private static byte[] credits(long... sizes) {
        ByteBuffer bytes = ByteBuffer.allocate(Long.BYTES * sizes.length);
        bytes.asLongBuffer().put(sizes);
        return bytes.array();
    }

    private Reason reasonOf(CompletableFuture<?> future) throws Exception {
        await(future.handle((_, _) -> true));
        return ((EasyRdmaException) future.exceptionNow()).reason();
    }

    private SendSession sender() throws Exception {
        CompletableFuture<SendSession> accepting = listener.acceptSenderAsync(WAIT);
        assertThat(peer.dial(listener.address(), RECEIVES).data()).startsWith(SENDS);
        SendSession session = await(accepting);
        await(session.configureAsync(100, 4));
        return session;
    }

    private ReceiveSession receiver(int size, int count) throws Exception {
        CompletableFuture<ReceiveSession> connecting = easy.connectReceiverAsync(Addresses.format(peer.listen()), WAIT);
        assertThat(peer.accept(new byte[] {'R', 'D', 'M', 'A', 7, 1, 0, 42})).startsWith(RECEIVES);
        ReceiveSession session = await(connecting);
        assertThat(peer.nextEvent().kind()).isEqualTo(CmEvent.Kind.ESTABLISHED);
        await(session.configureAsync(size, count));
        return session;
    }

    private static CompletableFuture<Integer> queue(SendSession session, byte[] message) throws Exception {
        CompletableFuture<Integer> sent = new CompletableFuture<>();
        SendRegion region = session.acquire(Duration.ZERO);
        region.segment().copyFrom(MemorySegment.ofArray(message));
        region.queue(message.length, (failure, bytes) -> {
            var _ = failure == null ? sent.complete(bytes) : sent.completeExceptionally(failure);
        });
        return sent;
    }

    @Test
    void aSenderUsesCreditsInOrderAndFailsForGoodAtOneThatIsTooSmall() throws Exception {
        peer.receive(3, 100);
        SendSession session = sender();
        List<CompletableFuture<Integer>> sent = List.of(
                queue(session, Noise.bytes(100, 1)),
                queue(session, new byte[0]),
                queue(session, new byte[8]),
                queue(session, new byte[1]));
        peer.send(credits(100, 0, 7, 100));

        assertThat(peer.next()).isEqualTo(Noise.bytes(100, 1));
        assertThat(peer.next()).isEmpty();
        assertThat(List.of(await(sent.get(0)), await(sent.get(1)))).containsExactly(100, 0);
        assertThat(List.of(reasonOf(sent.get(2)), reasonOf(sent.get(3)))).containsOnly(Reason.TOO_LARGE);
        assertThatThrownBy(() -> session.acquire(Duration.ZERO))
                .hasMessageContaining("8 bytes is larger than the receiver's buffer of 7");
        assertThat(reasonOf(session.closeAsync())).isEqualTo(Reason.TOO_LARGE);
    }

    @Test
    void aReceiverGrantsItsBuffersAHundredAtATimeAndEachAgainWhenItIsReleased() throws Exception {
        peer.receive(100, 800);
        ReceiveSession session = receiver(0x123, 101);
        assertThat(peer.next())
                .isEqualTo(credits(java.util.stream.LongStream.generate(() -> 0x123)
                        .limit(100)
                        .toArray()));
        assertThat(peer.next()).containsExactly(0, 0, 0, 0, 0, 0, 1, 0x23);

        peer.send(Noise.bytes(5, 1));
        while (session.queuedBuffers() > 100) {
            peer.poll();
        }
        try (ReceivedRegion message = session.receive(Duration.ZERO)) {
            assertThat(message.segment().toArray(ValueLayout.JAVA_BYTE)).isEqualTo(Noise.bytes(5, 1));
            peer.poll();
            assertThat(peer.heard).isEmpty();
        }
        assertThat(peer.next()).isEqualTo(credits(0x123));
        await(session.closeAsync());
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 7, 8, 808})
    void malformedCreditsEndTheSession(int length) throws Exception {
        SendSession session = sender();
        byte[] bytes = new byte[length];
        Arrays.fill(bytes, (byte) (length == 8 ? 0xff : 0));
        peer.send(bytes);
        assertThat(await(session.ended()).reason())
                .as(await(session.ended()).getMessage())
                .isEqualTo(Reason.MALFORMED_CREDITS);
        await(session.closeAsync());
    }

    @Test
    void aMessageBeyondItsCreditIsTooLarge() throws Exception {
        peer.receive(1, 800);
        ReceiveSession session = receiver(10, 1);
        peer.next();
        peer.send(new byte[11]);
        assertThat(await(session.ended()).reason())
                .as(await(session.ended()).getMessage())
                .isEqualTo(Reason.TOO_LARGE);
        await(session.closeAsync());
    }

    @ParameterizedTest
    @CsvSource({
        "52444d41010100, WRONG_DIRECTION",
        "52444d41020201, INCOMPATIBLE_VERSION",
        "52444d42010101, INCOMPATIBLE_PROTOCOL"
    })
    void anIncompatibleRequestIsEchoedAndFailsThatAcceptAlone(String hex, Reason reason) throws Exception {
        CompletableFuture<SendSession> accepting = listener.acceptSenderAsync(WAIT);
        CmEvent answer = peer.dial(listener.address(), HexFormat.of().parseHex(hex));
        assertThat(answer.kind()).isEqualTo(CmEvent.Kind.REJECTED);
        assertThat(answer.data()).startsWith(HexFormat.of().parseHex(hex));
        assertThat(reasonOf(accepting)).isEqualTo(reason);
        assertThat(reasonOf(listener.acceptSenderAsync(Duration.ofMillis(1)))).isEqualTo(Reason.TIMEOUT);
    }

    @Test
    void anIncompatibleAcceptFailsTheConnect() throws Exception {
        CompletableFuture<SendSession> connecting = easy.connectSenderAsync(Addresses.format(peer.listen()), WAIT);
        peer.accept(new byte[] {'R', 'D', 'M', 'A', 3, 2, 1});
        assertThat(reasonOf(connecting)).isEqualTo(Reason.INCOMPATIBLE_VERSION);
    }

    /** The peer never answers the disconnect, and never grants a credit. */
    @Test
    void aCloseNeedsNothingFromThePeerAndSaysWhatWasNotSent() throws Exception {
        SendSession session = sender();
        CompletableFuture<Integer> sent = queue(session, new byte[1]);
        long startNs = peer.fabric().nanoTime();
        assertThat(reasonOf(session.closeAsync())).isEqualTo(Reason.CANCELLED);
        assertThat(peer.fabric().nanoTime() - startNs)
                .isLessThan(Option.CLOSE_TIMEOUT.defaultValue().toNanos());
        assertThat(reasonOf(sent)).isEqualTo(Reason.CANCELLED);
        assertThat(peer.nextEvent().kind()).isEqualTo(CmEvent.Kind.DISCONNECTED);
    }

    /** The peer's own event comes with the answer, or only after a minute of retries. */
    final void assertADisconnectIsAnsweredWhileTheSessionStaysOpen() throws Exception {
        SendSession session = sender();
        long startNs = peer.fabric().nanoTime();
        peer.disconnect();
        assertThat(peer.nextEvent().kind()).isEqualTo(CmEvent.Kind.DISCONNECTED);
        assertThat(Duration.ofNanos(peer.fabric().nanoTime() - startNs)).isLessThan(Duration.ofSeconds(4));
        assertThat(await(session.ended()).reason()).isEqualTo(Reason.DISCONNECTED);
        await(session.closeAsync());
    }
}
