package dev.hawser.tests.connection;

import static dev.hawser.tests.connection.Pair.PATIENCE;
import static dev.hawser.tests.connection.Pair.next;
import static dev.hawser.tests.support.Jobs.async;
import static dev.hawser.tests.support.Jobs.await;
import static dev.hawser.tests.support.Jobs.failureOf;
import static dev.hawser.tests.support.Noise.bytes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Region;
import dev.hawser.ReplyHandler;
import dev.hawser.Resource;
import dev.hawser.SendBuffer;
import dev.hawser.WaitMode;
import dev.hawser.WritableHandler;
import dev.hawser.tests.support.HandFrames;
import dev.hawser.tests.support.Jobs;
import dev.hawser.tests.support.Ledger;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Noise;
import dev.hawser.tests.support.Rig;
import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Sending, receiving and calling, the same on every transport. */
abstract class MessagingSuite {
    private static final int[] SIZES = {
        0, 1, 7, 8, 64, 1024, 1025, 4096, 4280, 4281, 65_536, 65_720, 65_721, 131_072, 131_073, 1_100_000
    };

    abstract Medium medium();

    private Options.Builder options() {
        return medium().options();
    }

    private Options tight() {
        return options()
                .set(Option.WINDOW, 1024)
                .set(Option.SEND_QUEUE, 1024)
                .set(Option.RECEIVE_DEPTH, 4)
                .build();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void messagesOfEverySizeAreEchoedWholeAndInOrder(boolean checked) throws Exception {
        try (Pair pair =
                new Pair(medium(), options().set(Option.CHECKED, checked).build())) {
            pair.server.onMessage(pair.server::send);
            for (int size : SIZES) {
                pair.client.send(bytes(size, size));
            }
            for (int size : SIZES) {
                assertThat(Arrays.mismatch(next(pair.client), bytes(size, size)))
                        .as("size %d", size)
                        .isEqualTo(-1);
            }
            assertThat(pair.server.count(Counter.MESSAGES_SENT)).isEqualTo(SIZES.length);
            assertThat(pair.serverNode.count(Counter.BYTES_RECEIVED))
                    .isEqualTo(IntStream.of(SIZES).sum());
        }
    }

    @Test
    void theLargestMessagePassesASmallerPinnedBudgetAndALargerOneIsRefused() throws Exception {
        // An emulated device is too slow for the default size.
        int size = medium() != Medium.RDMA ? Option.MAX_MESSAGE_SIZE.defaultValue() : 8 << 20;
        try (Pair pair = new Pair(
                medium(),
                options()
                        .set(Option.PINNED_LIMIT, 2L << 20)
                        .set(Option.MAX_MESSAGE_SIZE, size)
                        .build())) {
            byte[] largest = bytes(size, 1);
            assertThatThrownBy(() -> pair.client.send(largest, new byte[1]))
                    .isInstanceOf(IllegalArgumentException.class)
                    .hasMessageContaining("max-message-size");
            pair.client.send(largest);
            assertThat(Arrays.mismatch(next(pair.server), largest)).isEqualTo(-1);
            assertThat(pair.clientNode.resources().getFirst().flatten().stream()
                            .mapToLong(Resource::pinnedBytes)
                            .sum())
                    .isLessThanOrEqualTo(2L << 20);
        }
    }

    @Test
    void aReplyThatItsHandlerKeptOutlivesTheCall() throws Exception {
        try (Pair pair = new Pair(medium())) {
            pair.server.onMessage(request -> request.reply(request));
            CompletableFuture<Message> kept = new CompletableFuture<>();

            assertThat(pair.client.tryCall(MemorySegment.ofArray(new byte[] {7}), PATIENCE, new ReplyHandler() {
                        @Override
                        public void onReply(Message reply) {
                            kept.complete(reply.keep());
                        }

                        @Override
                        public void onFailure(HawserException failure) {
                            kept.completeExceptionally(failure);
                        }
                    }))
                    .isTrue();
            try (Message reply = await(kept)) {
                // By the time of a further reply, that handler has returned.
                pair.client.call(MemorySegment.ofArray(new byte[1]), PATIENCE).close();
                assertThat(reply.toByteArray()).containsExactly(7);
            }
        }
    }

    @Test
    void partsAreGatheredIntoOneMessage() throws Exception {
        try (Pair pair = new Pair(medium());
                Arena arena = Arena.ofConfined()) {
            ByteBuffer direct =
                    ByteBuffer.allocateDirect(2).put(new byte[] {3, 4}).flip();
            pair.client.send(new byte[] {1}, new byte[0], new byte[] {2});
            pair.client.send(direct, ByteBuffer.wrap(new byte[] {0, 5}, 1, 1));
            pair.client.send(
                    arena.allocateFrom(ValueLayout.JAVA_BYTE, (byte) 6), MemorySegment.ofArray(new byte[] {7}));
            assertThat(next(pair.server)).containsExactly(1, 2);
            assertThat(next(pair.server)).containsExactly(3, 4, 5);
            assertThat(next(pair.server)).containsExactly(6, 7);
            assertThat(direct.hasRemaining()).isFalse();
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void acquiredBuffersGoInTheOrderSent(boolean onTheLoop) throws Exception {
        try (Pair pair = new Pair(medium(), options().set(Option.CHECKED, false).build())) {
            WritableHandler sender = () -> {
                try (SendBuffer first = pair.client.acquire(16);
                        SendBuffer second = pair.client.acquire(200_000);
                        SendBuffer unsent = pair.client.acquire(8)) {
                    first.segment().set(ValueLayout.JAVA_LONG, 0, 3);
                    second.putByte(0, (byte) 2);
                    unsent.putLong(0, -1);
                    pair.client.send(new byte[] {1});
                    second.send(1);
                    first.send(1);
                }
                pair.client.shutdownOutput();
            };
            if (onTheLoop) {
                pair.client.onWritable(sender);
            } else {
                sender.onWritable();
            }
            for (int i = 1; i <= 3; i++) {
                assertThat(next(pair.server)).containsExactly(i);
            }
            assertThat(pair.server.receive(PATIENCE)).isNull();
        }
    }

    @Test
    void smallMessagesThatAreWaitingShareAFrame() throws Exception {
        try (Pair pair = new Pair(medium())) {
            pair.client.onWritable(() -> {
                for (int i = 0; i < 1000; i++) {
                    pair.client.send(bytes(64, i));
                }
            });
            for (int i = 0; i < 1000; i++) {
                assertThat(next(pair.server)).isEqualTo(bytes(64, i));
            }
            // A queue pair's first receives hold 4 KiB each.
            assertThat(pair.client.count(Counter.FRAMES_SENT)).isLessThan(30);
        }
    }

    @Test
    void bothEndsFloodThroughTheSmallestWindow() throws Exception {
        try (Pair pair = new Pair(medium(), tight())) {
            List<Future<Void>> jobs = new ArrayList<>();
            for (Connection end : List.of(pair.client, pair.server)) {
                jobs.add(async(() -> {
                    for (int i = 0; i < 200; i++) {
                        end.send(bytes(i * 37, i));
                    }
                }));
                jobs.add(async(() -> {
                    for (int i = 0; i < 200; i++) {
                        assertThat(next(end)).isEqualTo(bytes(i * 37, i));
                    }
                }));
            }
            for (Future<Void> job : jobs) {
                await(job);
            }
        }
    }

    @Test
    void aSlowReaderHoldsUpItsSenderAndIsNotTakenForDead() throws Exception {
        Options options = tight().toBuilder()
                .set(Option.PEER_TIMEOUT, Duration.ofSeconds(3))
                .set(Option.SEND_TIMEOUT, Duration.ofSeconds(4))
                .build();
        try (Pair pair = new Pair(medium(), options)) {
            AtomicInteger sent = new AtomicInteger();
            assertThatThrownBy(() -> {
                        for (; sent.get() < 1000; sent.incrementAndGet()) {
                            pair.client.send(bytes(500, sent.get()));
                        }
                    })
                    .isInstanceOf(HawserException.Timeout.class)
                    .hasMessageContaining("not reading");
            assertThat(pair.client.trySend(new byte[1])).isFalse();
            assertThat(pair.client.tryAcquire(1)).isNull();
            assertThat(pair.client.count(Counter.WINDOW_STALLS)).isPositive();
            Pair.exchange(pair.client.stream(1), pair.server.stream(1));
            for (int i = 0; i < sent.get(); i++) {
                assertThat(next(pair.server)).isEqualTo(bytes(500, i));
            }
            Pair.exchange(pair.client, pair.server);
        }
    }

    @Test
    void aHandlerThatFillsItsSendQueueIsPausedUntilThereIsRoom() throws Exception {
        try (Pair pair = new Pair(medium(), tight())) {
            AtomicInteger handled = new AtomicInteger();
            pair.server.onMessage(message -> {
                handled.incrementAndGet();
                pair.server.send(bytes(100_000, message.getByte(0)));
            });
            for (byte i = 0; i < 10; i++) {
                pair.client.send(new byte[] {i});
            }
            pair.client.flush(PATIENCE);
            assertThat(handled.get()).isLessThan(4);
            for (int i = 0; i < 10; i++) {
                assertThat(Arrays.mismatch(next(pair.client), bytes(100_000, i)))
                        .isEqualTo(-1);
            }
        }
    }

    @Test
    void repliesFindTheirCallsInAnyOrderAndALateOneIsDropped() throws Exception {
        try (Pair pair = new Pair(medium())) {
            Future<Message> late = pair.client.callAsync(new byte[] {0}, PATIENCE);
            Future<Message> first = pair.client.callAsync(new byte[] {1}, PATIENCE);
            Future<Message> second = pair.client.callAsync(new byte[] {2}, PATIENCE);
            List<Message> requests = new ArrayList<>();
            while (requests.size() < 3) {
                requests.addFirst(pair.server.receive(PATIENCE));
            }
            late.cancel(false);
            for (Message request : requests) {
                request.reply(bytes(70_000, request.getByte(0)));
                assertThatThrownBy(() -> request.reply(new byte[0])).isInstanceOf(IllegalStateException.class);
                request.close();
            }
            assertThat(await(first).toByteArray()).isEqualTo(bytes(70_000, 1));
            assertThat(await(second).toByteArray()).isEqualTo(bytes(70_000, 2));
            Pair.exchange(pair.client, pair.server);
        }
    }

    @Test
    void aHandlerCanKeepARequestAndAnswerLater() throws Exception {
        try (Pair pair = new Pair(medium())) {
            CompletableFuture<Message> kept = new CompletableFuture<>();
            pair.server.onMessage(message -> kept.complete(message.keep()));
            Future<Void> answer = async(() -> {
                try (Message request = await(kept)) {
                    request.reply(request.segment());
                }
            });
            try (Message reply = pair.client.call(bytes(9, 9), PATIENCE)) {
                assertThat(reply.toByteArray()).isEqualTo(bytes(9, 9));
            }
            await(answer);
        }
    }

    @Test
    void aChannelCarriesBytesWithoutBoundaries() throws Exception {
        try (Pair pair = new Pair(medium())) {
            byte[] data = bytes(300_000, 5);
            pair.client.send(new byte[0]);
            assertThat(pair.client.asChannel().write(ByteBuffer.wrap(data))).isEqualTo(data.length);
            pair.client.shutdownOutput();
            assertThat(java.nio.channels.Channels.newInputStream(pair.server.asChannel())
                            .readAllBytes())
                    .isEqualTo(data);
            pair.server.asChannel().close();
            assertThatThrownBy(() -> pair.server.asChannel().read(ByteBuffer.allocate(1)))
                    .isInstanceOf(ClosedChannelException.class);
            await(pair.client.closed());
        }
    }

    @Test
    void aClosedMessageRefusesUseAndClosingItAgainDoesNothing() throws Exception {
        try (Pair pair = new Pair(medium(), tight())) {
            for (int i = 0; i < 20; i++) {
                pair.client.send(bytes(300, i));
                Message message = pair.server.receive(PATIENCE);
                assertThatThrownBy(() -> message.getLong(293)).isInstanceOf(IndexOutOfBoundsException.class);
                message.close();
                message.close();
                assertThatThrownBy(message::segment).isInstanceOf(IllegalStateException.class);
            }
            Pair.exchange(pair.client, pair.server);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aViewKeptTooLongThrowsAndNeverCrashes(boolean checked) throws Exception {
        List<MemorySegment> stale = new CopyOnWriteArrayList<>();
        try (Pair pair =
                new Pair(medium(), options().set(Option.CHECKED, checked).build())) {
            CompletableFuture<Message> view = new CompletableFuture<>();
            pair.server.onMessage(message -> {
                stale.add(message.segment());
                view.complete(message);
            });
            SendBuffer buffer = pair.client.acquire(8);
            stale.add(buffer.segment());
            buffer.send(8);
            pair.client.flush(PATIENCE);
            assertThatThrownBy(() -> buffer.putLong(0, 1)).isInstanceOf(IllegalStateException.class);
            assertThatThrownBy(() -> await(view).getLong(0))
                    .isInstanceOf(IllegalStateException.class)
                    .hasMessageContaining("keep()");
            assertThat(stale).hasSize(2).allMatch(segment -> segment.scope().isAlive() != checked);
        }
        for (MemorySegment segment : stale) {
            assertThatThrownBy(() -> segment.get(ValueLayout.JAVA_BYTE, 0))
                    .isInstanceOfAny(IllegalStateException.class, WrongThreadException.class);
        }
    }

    @Test
    void aBlockingCallInAHandlerAbortsThatConnectionInsteadOfTheLoop() throws Exception {
        try (Pair pair = new Pair(medium())) {
            pair.server.onMessage(_ -> pair.server.call(new byte[0], PATIENCE).close());
            pair.client.send(new byte[0]);
            assertThat(failureOf(pair.server.closed())).hasMessageContaining("would block a loop thread");
            assertThat(failureOf(pair.client.closed())).isInstanceOf(HawserException.Lost.class);
            Pair.exchange(pair.clientNode.connect(Pair.address(pair.listener)), pair.listener.accept(PATIENCE));
        }
    }

    @Test
    void connectionsSpreadOverSeveralLoops() throws Exception {
        try (Pair pair = new Pair(
                medium(),
                options()
                        .set(Option.LOOPS, 3)
                        .set(Option.WAIT, WaitMode.SLEEP)
                        .set(Option.NAME, "east\n")
                        .build())) {
            Set<Thread> loops = ConcurrentHashMap.newKeySet();
            pair.listener.onAccept(connection -> connection.onMessage(message -> {
                loops.add(Thread.currentThread());
                message.reply(message.segment());
            }));
            for (int i = 0; i < 3; i++) {
                try (Connection connection = pair.clientNode.connect(Pair.address(pair.listener));
                        Message reply = connection.call(bytes(8, i), PATIENCE)) {
                    assertThat(reply.toByteArray()).isEqualTo(bytes(8, i));
                    assertThat(connection.peerName()).isEqualTo("east?");
                    medium().assertCarried(connection);
                }
            }
            assertThat(loops).hasSize(3);
        }
    }

    @Test
    void eachCallWithAHandlerEndsOnceWithItsOwnReplyOrAFailure() throws Exception {
        try (Pair pair = new Pair(medium())) {
            pair.server.onMessage(request -> {
                if (request.size() > 1) {
                    request.reply(request.segment());
                } else {
                    var _ = request.keep();
                }
            });
            BlockingQueue<String> outcomes = new LinkedBlockingQueue<>();
            IntFunction<ReplyHandler> expecting = size -> new ReplyHandler() {
                @Override
                public void onReply(Message reply) {
                    outcomes.add(Arrays.equals(reply.toByteArray(), bytes(size, size)) ? "right" : "wrong");
                }

                @Override
                public void onFailure(HawserException failure) {
                    outcomes.add(size + " " + failure.getClass().getSimpleName());
                }
            };
            WritableHandler calls = () -> {
                for (int size : new int[] {0, 1, 2, 3, 4, 5, 100_000}) {
                    Duration timeout = size == 0 ? Duration.ofMillis(1) : Duration.ofHours(1);
                    assertThat(pair.client.tryCall(
                                    MemorySegment.ofArray(bytes(size, size)), timeout, expecting.apply(size)))
                            .isTrue();
                }
            };
            calls.onWritable();
            pair.client.onWritable(calls);
            Rig.await("the outcomes", () -> outcomes.size() == 12);
            assertThat(outcomes)
                    .containsOnly("right", "0 Timeout")
                    .filteredOn("right"::equals)
                    .hasSize(10);
            outcomes.clear();
            pair.server.abort();
            Rig.await("the failures", () -> outcomes.size() == 2);
            assertThat(outcomes).containsExactly("1 Lost", "1 Lost");
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 100, 70_000, 1_100_000})
    void aMessageAndAReplyArriveInTheCallersRegion(int size) throws Exception {
        try (Pair pair = new Pair(medium());
                Region atServer = pair.serverNode.allocate(size + 10L);
                Region atClient = pair.clientNode.allocate(size + 10L)) {
            CompletableFuture<Message> reply =
                    pair.client.callAsync(MemorySegment.ofArray(Noise.bytes(size, 1)), atClient, Pair.PATIENCE);
            Message request = pair.server.receive(atServer, Pair.PATIENCE);
            assertThat(atServer.segment().asSlice(0, request.size()).toArray(ValueLayout.JAVA_BYTE))
                    .isEqualTo(Noise.bytes(size, 1));
            request.reply(Noise.bytes(size, 2));
            assertThat(Jobs.await(reply).segment().address())
                    .isEqualTo(atClient.segment().address());
            assertThat(reply.get().toByteArray()).isEqualTo(Noise.bytes(size, 2));
            pair.client.shutdownOutput();
            assertThat(pair.server.receive(atServer, Pair.PATIENCE)).isNull();
        }
    }

    @Test
    void aRegionThatIsTooSmallOrWaitsInVainLosesNoMessage() throws Exception {
        try (Pair pair = new Pair(medium());
                Region small = pair.serverNode.allocate(1000)) {
            assertThatThrownBy(() -> pair.server.receive(small, Duration.ofMillis(10)))
                    .isInstanceOf(HawserException.Timeout.class);
            pair.client.send(Noise.bytes(100_000, 1));
            assertThatThrownBy(() -> pair.server.receive(small, Pair.PATIENCE))
                    .isInstanceOf(HawserException.Limit.class)
                    .hasMessageContainingAll("100000", "1000");
            assertThat(Pair.next(pair.server)).isEqualTo(Noise.bytes(100_000, 1));
            pair.client.onMessage(request -> request.reply(new byte[1001]));
            assertThatThrownBy(() -> pair.server.call(MemorySegment.NULL, small, Pair.PATIENCE))
                    .isInstanceOf(HawserException.Limit.class);
            CompletableFuture<Message> waiting = pair.server.receiveAsync(small, Pair.PATIENCE);
            pair.client.abort();
            assertThat(Jobs.failureOf(waiting)).isInstanceOf(HawserException.Lost.class);
        }
    }

    @Test
    void aFileInPlaceKeepsItsHeadAndItsPlaceAndMayBeDeletedAtOnce(@TempDir Path folder) throws Exception {
        byte[] bytes = Noise.bytes(3_000_000, 1);
        try (Pair pair = new Pair(medium())) {
            for (int headSize : new int[] {0, 13, 5000}) {
                for (int size : new int[] {0, 100, 70_001, 2_999_993}) {
                    Path file = Files.write(folder.resolve("a file"), bytes);
                    byte[] head = Noise.bytes(headSize, 2);
                    pair.client.send(new byte[] {1});
                    CompletableFuture<Void> sent =
                            pair.client.sendFileInPlace(MemorySegment.ofArray(head), file, 7, size);
                    Files.delete(file);
                    pair.client.send(new byte[] {2});
                    assertThat(Pair.next(pair.server)).containsExactly(1);
                    assertThat(Pair.next(pair.server))
                            .isEqualTo(HandFrames.join(head, Arrays.copyOfRange(bytes, 7, 7 + size)));
                    assertThat(Pair.next(pair.server)).containsExactly(2);
                    assertThat(Jobs.failureOf(sent)).isNull();
                }
            }
            medium().assertCarried(pair.client);
            Rig.await("the files to close", () -> !Ledger.kinds(pair.clientNode).contains("file"));
        }
    }

    @Test
    void aFileThatCannotBeSentInPlaceSaysWhyAndHarmsNothing(@TempDir Path folder) throws Exception {
        Path file = Files.write(folder.resolve("file"), new byte[300_000]);
        MemorySegment none = MemorySegment.NULL;
        try (Pair pair = new Pair(medium())) {
            assertThatThrownBy(() -> pair.client.sendFileInPlace(none, file, 1, 300_000))
                    .isInstanceOf(EOFException.class);
            assertThatThrownBy(() -> pair.client.sendFileInPlace(none, folder.resolve("none"), 0, 300_000))
                    .isInstanceOf(NoSuchFileException.class);
            assertThatThrownBy(() -> pair.client.sendFileInPlace(none, folder, 0, 300_000))
                    .isInstanceOf(IOException.class);
            assertThatThrownBy(() -> pair.client.sendFileInPlace(none, file, -1, 300_000))
                    .isInstanceOf(IllegalArgumentException.class);
            assertThatThrownBy(() -> pair.client.sendFileInPlace(none, file, 0, -1))
                    .isInstanceOf(IllegalArgumentException.class);
            Pair.exchange(pair.client, pair.server);
            assertThat(Ledger.kinds(pair.clientNode)).doesNotContain("file");
        }
    }

    @Test
    void aRangeOfAFileIsSentWholeOrNotAtAll(@TempDir Path folder) throws Exception {
        byte[] bytes = Noise.bytes(300_000, 1);
        try (Pair pair = new Pair(medium());
                FileChannel file = FileChannel.open(Files.write(folder.resolve("file"), bytes))) {
            assertThatThrownBy(() -> pair.client.sendFile(file, 299_000, 1001)).isInstanceOf(EOFException.class);
            pair.client.sendFile(file, 7, 200_000);
            assertThat(Pair.next(pair.server)).isEqualTo(Arrays.copyOfRange(bytes, 7, 200_007));
        }
    }
}
