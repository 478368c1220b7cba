package dev.hawser.tests.interop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.hawser.Counter;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Region;
import dev.hawser.internal.text.Addresses;
import dev.hawser.interop.easyrdma.EasyRdma;
import dev.hawser.interop.easyrdma.EasyRdmaException;
import dev.hawser.interop.easyrdma.EasyRdmaException.Reason;
import dev.hawser.interop.easyrdma.ReceiveSession;
import dev.hawser.interop.easyrdma.ReceivedRegion;
import dev.hawser.interop.easyrdma.SendRegion;
import dev.hawser.interop.easyrdma.SendSession;
import dev.hawser.interop.easyrdma.SessionListener;
import dev.hawser.tests.support.Baseline;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Noise;
import dev.hawser.tests.support.Rig;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.InetAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.IntFunction;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The API, with Hawser at both ends of a device. */
@Tag(Rig.RDMA)
@Tag(Rig.ANY_SETUP)
class EasyRdmaTest {
    private static final Duration WAIT = Duration.ofSeconds(60);

    private final Baseline baseline = new Baseline(Medium.RDMA);
    private final Node node = Node.open(Medium.RDMA.options().build());
    private final EasyRdma easy = EasyRdma.on(node);
    private final SessionListener listener = easy.listen(Rig.serverAddress() + ":0");
    private final String address = Addresses.format(listener.address());
    private SendSession sender;
    private ReceiveSession receiver;

    EasyRdmaTest() throws Exception {}

    @AfterEach
    void nothingIsLeft() {
        node.close();
        assertThat(node.resources()).isEmpty();
        baseline.assertRestored();
    }

    private static void assertFails(Reason reason, org.assertj.core.api.ThrowableAssert.ThrowingCallable call) {
        assertThatThrownBy(call)
                .isInstanceOfSatisfying(
                        EasyRdmaException.class,
                        e -> assertThat(e.reason()).as("%s", e).isEqualTo(reason));
    }

    private static <T> FutureTask<T> start(Callable<T> job) {
        FutureTask<T> task = new FutureTask<>(job);
        Thread.ofVirtual().start(task);
        return task;
    }

    private void connect(boolean connectorSends) throws Exception {
        if (connectorSends) {
            Future<ReceiveSession> accepting = listener.acceptReceiverAsync(WAIT);
            sender = easy.connectSender(address, WAIT);
            receiver = accepting.get();
        } else {
            Future<ReceiveSession> connecting = easy.connectReceiverAsync(address, WAIT);
            sender = listener.acceptSender(WAIT);
            receiver = connecting.get();
        }
        assertThat(sender.remoteAddress()).isEqualTo(receiver.localAddress());
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void allThatWasConfirmedBeforeACloseArrives(boolean connectorSends) throws Exception {
        connect(connectorSends);
        sender.configure(100_000, 4);
        receiver.configure(100_000, 300);
        receiver.setPolling(connectorSends);
        IntFunction<byte[]> message = i -> Noise.bytes(i % 16 == 0 ? 100_000 : i % 100, i);
        Future<Integer> reading = start(() -> {
            for (int i = 0; i < 500; i++) {
                try (ReceivedRegion region = receiver.receive(WAIT)) {
                    assertThat(region.segment().mismatch(MemorySegment.ofArray(message.apply(i))))
                            .isEqualTo(-1);
                }
                if (i == 250) {
                    receiver.ended().get();
                }
            }
            return 500;
        });
        for (int i = 0; i < 500; i++) {
            SendRegion region = sender.acquire(WAIT);
            region.segment().copyFrom(MemorySegment.ofArray(message.apply(i)));
            region.queue(message.apply(i).length);
        }
        sender.flush(WAIT);
        sender.close();

        long read = reading.get();
        assertThat(receiver.count(Counter.MESSAGES_RECEIVED)).isEqualTo(read);
        assertFails(Reason.DISCONNECTED, () -> receiver.receive(WAIT));
        assertThat(receiver.isConnected()).isFalse();
        assertThat(receiver.count(Counter.RDMA_BYTES_RECEIVED))
                .isEqualTo(sender.count(Counter.RDMA_BYTES_SENT))
                .isGreaterThan(3_000_000);
    }

    @Test
    void aSessionThatComesUpAfterItsCallerGaveUpIsClosed() throws Exception {
        easy.connectSenderAsync(address, WAIT).completeExceptionally(new TimeoutException());
        receiver = listener.acceptReceiver(WAIT);
        assertThat(receiver.ended().get(WAIT.toSeconds(), TimeUnit.SECONDS).reason())
                .isEqualTo(Reason.DISCONNECTED);
    }

    @Test
    void regionsGoInTheOrderQueuedAndOnlyOnce() throws Exception {
        connect(true);
        assertFails(Reason.NOT_CONFIGURED, () -> sender.acquire(WAIT));
        assertFails(Reason.LIMIT, () -> sender.configure(1 << 30, 2));
        sender.configure(8, 2);
        assertFails(Reason.ALREADY_CONFIGURED, () -> sender.configure(8, 2));
        SendRegion first = sender.acquire(WAIT);
        SendRegion second = sender.acquire(WAIT);
        assertFails(Reason.TIMEOUT, () -> sender.acquire(Duration.ofMillis(1)));
        second.queue(2);
        assertThat(List.of(sender.heldBuffers(), sender.queuedBuffers())).containsExactly(1, 1);
        first.queue(1);
        assertThatThrownBy(() -> first.queue(1)).isInstanceOf(IllegalStateException.class);

        receiver.configure(4, 3);
        assertThat(sender.nextReceiveSize(WAIT)).isEqualTo(4);
        ReceivedRegion two = receiver.receive(WAIT);
        assertThat(two.segment().byteSize()).isEqualTo(2);
        two.release();
        assertThatThrownBy(two::release).isInstanceOf(IllegalStateException.class);
        ReceivedRegion one = receiver.receive(WAIT);
        assertFails(Reason.TOO_LARGE, () -> sender.acquire(WAIT).queue(5));

        MemorySegment bytes = one.segment();
        CompletableFuture<Void> closed = receiver.closeWhenReleased();
        receiver.ended().get();
        assertThat(bytes.toArray(ValueLayout.JAVA_BYTE)).hasSize(1);
        assertThat(closed).isNotDone();
        one.release();
        closed.get();
        assertThatThrownBy(() -> bytes.toArray(ValueLayout.JAVA_BYTE)).isInstanceOf(IllegalStateException.class);
    }

    @Test
    void theCallersMemoryIsUsedInPlaceAndAnAbortCallsEveryCompletionInOrder() throws Exception {
        connect(false);
        BlockingQueue<String> outcomes = new LinkedBlockingQueue<>();
        try (Arena arena = Arena.ofShared();
                Region from = node.register(arena.allocateFrom(ValueLayout.JAVA_BYTE, Noise.bytes(100, 1)));
                Region into = node.register(arena.allocate(6 << 20))) {
            sender.configure(from, 1);
            receiver.configure(into, 3);
            assertThatThrownBy(() -> sender.queue(into.slice(0, 1), (_, _) -> {}, WAIT))
                    .hasMessageContaining("not a slice");
            assertThatThrownBy(() -> sender.acquire(WAIT)).isInstanceOf(IllegalStateException.class);
            for (int i = 0; i < 3; i++) {
                int number = i;
                receiver.queue(
                        into.slice(100L * i, 100),
                        (failure, bytes) -> outcomes.add(number + " " + (failure == null ? bytes : failure.reason())),
                        WAIT);
            }
            sender.queue(from.slice(10, 20), (_, _) -> {}, WAIT);
            assertThat(outcomes.take()).isEqualTo("0 20");
            assertThat(into.segment().asSlice(0, 20).mismatch(from.segment().asSlice(10, 20)))
                    .isEqualTo(-1);

            receiver.abort();
            receiver.abort();
            assertThat(List.of(outcomes.take(), outcomes.take())).containsExactly("1 CANCELLED", "2 CANCELLED");
            assertThat(sender.ended().get().reason()).isEqualTo(Reason.DISCONNECTED);
        }
    }

    @Test
    void anAbortAndACloseWakeEveryWaiter() throws Exception {
        connect(true);
        receiver.configure(1, 1);
        List<FutureTask<?>> waiting = List.of(
                start(() -> receiver.receive(WAIT)),
                start(() -> receiver.receive(WAIT)),
                start(() -> listener.acceptSender(WAIT)));
        receiver.abort();
        listener.close();
        for (Future<?> waiter : waiting) {
            assertFails(Reason.CANCELLED, () -> {
                throw catchThrowable(waiter::get).getCause();
            });
        }
    }

    @Test
    void eachWayNotToConnectHasItsReason() throws Exception {
        assertThat(easy.addresses(java.net.Inet4Address.class))
                .map(InetAddress::getHostAddress)
                .contains(Rig.serverAddress())
                .doesNotContain("127.0.0.1");
        assertFails(Reason.ADDRESS_IN_USE, () -> easy.listen(address));
        assertFails(Reason.INVALID_ADDRESS, () -> easy.listen("127.0.0.1:0"));
        assertFails(Reason.TIMEOUT, () -> listener.acceptSender(Duration.ofMillis(1)));

        Future<SendSession> accepting = listener.acceptSenderAsync(WAIT);
        assertFails(Reason.WRONG_DIRECTION, () -> easy.connectSender(address, WAIT));
        assertFails(Reason.WRONG_DIRECTION, () -> {
            throw catchThrowable(accepting::get).getCause();
        });
        assertFails(Reason.TIMEOUT, () -> easy.connectSender(address, Duration.ofMillis(500)));
        listener.close();
        assertFails(Reason.REFUSED, () -> easy.connectSender(address, WAIT));
    }

    @Test
    void aListenerOnEveryAddressIsReachedFromTheRoutesOwn() throws Exception {
        try (SessionListener any = easy.listen(":0")) {
            Future<ReceiveSession> accepting = any.acceptReceiverAsync(WAIT);
            EasyRdma.on(node, Options.builder().set(Option.FROM, "").build())
                    .connectSender(Rig.serverAddress() + ":" + any.address().getPort(), WAIT);
            assertThat(accepting.get().transport().detail()).startsWith(Rig.serverDevice());
        }
    }
}
