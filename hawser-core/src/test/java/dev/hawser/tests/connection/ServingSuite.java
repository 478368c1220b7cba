package dev.hawser.tests.connection;

import static dev.hawser.tests.connection.Pair.PATIENCE;
import static dev.hawser.tests.support.Jobs.await;
import static dev.hawser.tests.support.Jobs.failureOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.MessageHandler;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Region;
import dev.hawser.tests.support.Jobs;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Noise;
import dev.hawser.tests.support.Rig;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** How calls end: errors, deadlines, cancellation, draining and worker threads. */
abstract class ServingSuite {
    private static final byte[] ONE = {1};

    abstract Medium medium();

    @Test
    void eachWayOfNotReplyingFailsThatCallAlone() throws Exception {
        try (Pair pair = new Pair(medium())) {
            pair.server.onMessage(request -> {
                switch (request.size()) {
                    case 1 -> request.fail(404, "no such\nblock" + "é".repeat(1000));
                    case 2 -> throw new IllegalStateException("the password is swordfish");
                    case 3 -> {}
                    case 4 -> request.keep().close();
                    case 5 ->
                        throw new IllegalStateException(
                                "after keeping " + request.keep().size());
                    default -> request.reply(request);
                }
            });
            HawserException.Failed own = failed(pair, 1);
            assertThat(own.code()).isEqualTo(404);
            assertThat(own.text()).isEqualTo("no such?block" + "é".repeat(493));
            assertThat(failed(pair, 2)).hasMessageNotContaining("swordfish").hasNoCause();
            assertThat(List.of(2, 3, 4, 5))
                    .map(size -> failed(pair, size).code())
                    .containsExactly(-1, -2, -2, -1);
            assertThat(pair.client.call(new byte[6], PATIENCE).size()).isEqualTo(6);
            Rig.await("the count", () -> pair.clientNode.count(Counter.CALLS_ENDED) == 7);
            assertThat(pair.clientNode.count(Counter.CALLS_STARTED)).isEqualTo(7);
            assertThat(pair.clientNode.count(Counter.CALL_ERRORS)).isEqualTo(6);
            assertThat(pair.clientNode.count(Counter.CALL_NANOS)).isPositive();
        }
    }

    private static HawserException.Failed failed(Pair pair, int size) {
        return (HawserException.Failed) catchThrowable(() -> pair.client.call(new byte[size], PATIENCE));
    }

    @ParameterizedTest
    @ValueSource(strings = {"cancel", "interrupt", "timeout", "abort"})
    void theServerHearsThatItsCallerHasGone(String how) throws Exception {
        try (Pair pair = new Pair(medium())) {
            Duration timeout = how.equals("timeout") ? Duration.ofSeconds(2) : PATIENCE;
            CompletableFuture<Void> ended = new CompletableFuture<>();
            Thread caller = Jobs.start(
                    Thread.ofVirtual(),
                    () -> {
                        if (how.equals("cancel")) {
                            CompletableFuture<Message> reply = pair.client.callAsync(ONE, timeout);
                            Pair.next(pair.client);
                            reply.cancel(false);
                        } else {
                            pair.client.call(ONE, timeout);
                        }
                    },
                    ended);
            try (Message request = pair.server.receive(PATIENCE)) {
                assertThat(request.timeLeft()).isPositive().isLessThanOrEqualTo(timeout.plusMillis(1));
                CompletableFuture<Void> gone = request.abandoned();
                switch (how) {
                    case "cancel" -> pair.server.send(ONE);
                    case "interrupt" -> caller.interrupt();
                    case "abort" -> pair.client.abort();
                    default -> {}
                }
                await(gone);
                assertThat(request.timeLeft()).isZero();
            }
            var _ = failureOf(ended);
            assertThat(pair.client.count(Counter.CALL_TIMEOUTS)).isEqualTo(how.equals("timeout") ? 1 : 0);
        }
    }

    @Test
    void requestsThatExpiredAtEitherEndAreNotHandedOver() throws Exception {
        try (Pair pair =
                new Pair(medium(), medium().options().set("window", "64 KiB").build())) {
            // More than the server remembers cancellations of, and more than fit its window.
            List<CompletableFuture<Message>> late = IntStream.range(0, 3000)
                    .mapToObj(_ -> pair.client.callAsync(new byte[100], Duration.ofMillis(200)))
                    .toList();
            CompletableFuture<Message> patient = pair.client.callAsync(ONE, PATIENCE);
            for (CompletableFuture<Message> call : late) {
                assertThat(failureOf(call)).isInstanceOf(HawserException.Timeout.class);
            }
            Thread.sleep(500);
            try (Message request = pair.server.receive(PATIENCE)) {
                assertThat(request.size()).isOne();
                assertThat(request.timeLeft()).isLessThan(PATIENCE.minusMillis(400));
                request.reply(request);
            }
            assertThat(await(patient).size()).isOne();
        }
    }

    @Test
    void norIsOneThatExpiredWhileAHandlerBlockedTheLoop() throws Exception {
        try (Pair pair = new Pair(medium())) {
            CountDownLatch blocked = new CountDownLatch(1);
            CountDownLatch expired = new CountDownLatch(1);
            BlockingQueue<Integer> seen = new LinkedBlockingQueue<>();
            pair.server.onMessage(request -> {
                seen.add(request.size());
                blocked.countDown();
                expired.await();
                request.reply(request);
            });
            var _ = pair.client.callAsync(new byte[1], PATIENCE);
            blocked.await();
            assertThatThrownBy(() -> pair.client.call(new byte[2], Duration.ofMillis(100)))
                    .isInstanceOf(HawserException.Timeout.class);
            Thread.sleep(500);
            expired.countDown();
            pair.client.call(new byte[3], PATIENCE);
            assertThat(seen).containsExactly(1, 3);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"connection", "listener", "node"})
    void aDrainAnswersWhatItTookAndRefusesTheRest(String what) throws Exception {
        try (Pair pair = new Pair(
                medium(), medium().options().set("close-timeout", "1min").build())) {
            Region block = pair.serverNode.allocate(8);
            CompletableFuture<Message> taken = pair.client.callAsync(ONE, PATIENCE);
            Message request = pair.server.receive(PATIENCE);
            CompletableFuture<Message> unread = pair.client.callAsync(ONE, PATIENCE);
            CompletableFuture<Void> drained = switch (what) {
                case "connection" -> pair.server.drain(PATIENCE);
                case "listener" -> pair.listener.drain(PATIENCE);
                default -> pair.serverNode.closeAsync();
            };
            assertThat(failureOf(unread)).isInstanceOf(HawserException.NotRun.class);
            assertThatThrownBy(() -> pair.client.call(ONE, PATIENCE)).isInstanceOf(HawserException.NotRun.class);
            assertThatThrownBy(() -> pair.client.stream(1).call(ONE, PATIENCE))
                    .isInstanceOf(HawserException.NotRun.class);
            assertThat(pair.server.tryReceive()).isNull();
            // A handler may need its regions, and calls of its own.
            pair.client.onMessage(nested -> nested.reply(nested));
            assertThat(pair.server.call(ONE, PATIENCE).size()).isOne();
            assertThat(drained).isNotDone();
            await(request.replyInPlace(block));
            assertThat(await(taken).size()).isEqualTo(8);
            await(drained);
        }
    }

    @Test
    void aCallThatOutlastsTheDrainIsNotSaidNotToHaveRun() throws Exception {
        try (Pair pair = new Pair(medium())) {
            CompletableFuture<Message> taken = pair.client.callAsync(ONE, PATIENCE);
            try (Message request = pair.server.receive(PATIENCE)) {
                await(pair.server.drain(Duration.ofMillis(100)));
                assertThat(failureOf(taken)).isExactlyInstanceOf(HawserException.Closed.class);
                assertThat(request.abandoned()).isDone();
            }
        }
    }

    @Test
    void workersKeepToTheirLimit() throws Exception {
        try (Pair pair = new Pair(medium())) {
            AtomicInteger running = new AtomicInteger();
            Semaphore go = new Semaphore(0);
            MessageHandler workers = MessageHandler.onThreads(4, request -> {
                assertThat(running.incrementAndGet()).isLessThanOrEqualTo(4);
                go.acquire();
                running.decrementAndGet();
                request.reply(request);
            });
            pair.server.onMessage(workers);
            pair.server.stream(1).onMessage(workers);
            List<CompletableFuture<Message>> calls = IntStream.range(0, 100)
                    .mapToObj(i -> pair.client.stream(i % 2).callAsync(new byte[i], PATIENCE))
                    .toList();
            Rig.await("four workers", () -> running.get() == 4);
            go.release(100);
            for (int i = 0; i < 100; i++) {
                assertThat(await(calls.get(i)).size()).isEqualTo(i);
            }
        }
    }

    @Test
    void aClientThatReadsNoRepliesHoldsNoWorker() throws Exception {
        Options options = medium().options()
                .set("send-queue", "64 KiB")
                .set("path-timeout", "1min")
                .set("peer-timeout", "2min")
                .build();
        try (Pair pair = new Pair(medium(), options);
                Node other = Node.open(options)) {
            AtomicInteger served = new AtomicInteger();
            CountDownLatch frozen = new CountDownLatch(1);
            CountDownLatch thaw = new CountDownLatch(1);
            MessageHandler worker = MessageHandler.onThreads(1, request -> {
                frozen.await();
                request.reply(new byte[100_000]);
                served.incrementAndGet();
            });
            pair.server.onMessage(worker);
            pair.listener.onAccept(connection -> connection.onMessage(worker));
            List<CompletableFuture<Message>> calls = IntStream.range(0, 50)
                    .mapToObj(_ -> pair.client.callAsync(ONE, PATIENCE))
                    .toList();
            pair.client.flush(PATIENCE);
            pair.client.onWritable(() -> {
                frozen.countDown();
                thaw.await();
            });
            try {
                Connection healthy = other.connect(pair.listener.address());
                for (int i = 0; i < 10; i++) {
                    assertThat(healthy.call(ONE, PATIENCE).size()).isEqualTo(100_000);
                }
                assertThat(served.get()).isLessThan(20);
            } finally {
                thaw.countDown();
            }
            await(CompletableFuture.allOf(calls.toArray(CompletableFuture<?>[]::new)));
        }
    }

    @Test
    void whatAnExecutorRejectsDidNotRun() throws Exception {
        try (Pair pair = new Pair(medium())) {
            pair.server.onMessage(MessageHandler.on(
                    _ -> {
                        throw new RejectedExecutionException();
                    },
                    1,
                    request -> request.reply(request)));
            for (int i = 0; i < 3; i++) {
                assertThatThrownBy(() -> pair.client.call(ONE, PATIENCE)).isInstanceOf(HawserException.NotRun.class);
            }
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 13, 4281, 65_715, 300_001, 1 << 20})
    void requestsAndRepliesAreGatheredUpToTheLargestSize(int size) throws Exception {
        try (Pair pair = new Pair(
                medium(),
                medium().options().set(Option.MAX_MESSAGE_SIZE, 1 << 20).build())) {
            byte[] whole = Noise.bytes(size, size);
            int cut = size / 3;
            byte[] head = Arrays.copyOf(whole, cut);
            byte[] tail = Arrays.copyOfRange(whole, cut, size);
            Region out = pair.clientNode.allocate(size + 1L);
            out.segment().copyFrom(MemorySegment.ofArray(whole));
            Region in = pair.serverNode.allocate(size + 8L);
            in.segment().fill((byte) 7);
            CompletableFuture<Void> served = Jobs.async(() -> {
                for (int form = 0; form < 3; form++) {
                    Message request = pair.server.receive(in, PATIENCE);
                    assertThat(request.toByteArray()).isEqualTo(whole);
                    assertThat(in.segment().asSlice(size).toArray(ValueLayout.JAVA_BYTE))
                            .containsOnly(7);
                    switch (form) {
                        case 0 -> request.reply(head, tail);
                        case 1 -> request.reply(ByteBuffer.wrap(head), ByteBuffer.wrap(tail));
                        default -> await(request.replyInPlace(in.slice(0, cut), in.slice(cut, size - cut)));
                    }
                }
            });
            assertThat(pair.client.call(PATIENCE, head, tail).toByteArray()).isEqualTo(whole);
            assertThat(await(pair.client.callAsync(PATIENCE, ByteBuffer.wrap(head), ByteBuffer.wrap(tail)))
                            .toByteArray())
                    .isEqualTo(whole);
            assertThat(await(pair.client.callInPlace(PATIENCE, out.slice(0, cut), out.slice(cut, size - cut)))
                            .toByteArray())
                    .isEqualTo(whole);
            await(served);
            assertThat(pair.server.count(Counter.BYTES_RECEIVED)).isEqualTo(3L * size);
        }
    }
}
