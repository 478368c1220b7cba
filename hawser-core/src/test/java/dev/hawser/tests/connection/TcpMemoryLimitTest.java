package dev.hawser.tests.connection;

import static dev.hawser.tests.connection.Pair.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.SendBuffer;
import dev.hawser.Stream;
import dev.hawser.tests.support.Jobs;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Noise;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The blocking forms on real threads, at a memory-limit that one message exceeds. */
@Tag("slow")
class TcpMemoryLimitTest {
    private static final int THREADS = 6;
    private static final int EACH = 40;
    private static final int LARGE = 1_200_000;
    private static final byte[] NOISE = Noise.bytes(LARGE, 1);
    private static final Duration MOMENT = Duration.ofMillis(100);

    @ParameterizedTest
    @ValueSource(strings = {"64KiB", "1MiB"})
    void sendersAndAcquirersAllGetThrough(String limit) throws Exception {
        try (Pair pair = new Pair(Medium.TCP, options(limit).build())) {
            List<CompletableFuture<Void>> jobs = new ArrayList<>();
            for (int id = 0; id < 2; id++) {
                flood(pair.client.stream(id), pair.server.stream(id), jobs);
                flood(pair.server.stream(id), pair.client.stream(id), jobs);
            }
            awaitAll(pair, jobs);
            assertAllGivenBack(pair);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"64KiB", "1MiB"})
    void callsBothWaysAreAnsweredByHandlersAndByThreads(String limit) throws Exception {
        try (Pair pair = new Pair(Medium.TCP, options(limit).build())) {
            List<CompletableFuture<Void>> jobs = new ArrayList<>();
            for (Connection end : List.of(pair.client, pair.server)) {
                end.onMessage(request -> request.reply(request));
                jobs.add(Jobs.async(() -> {
                    for (int i = 0; i < THREADS / 2 * EACH; i++) {
                        try (Message request = end.stream(1).receive()) {
                            request.reply(request);
                        }
                    }
                }));
                for (int thread = 0; thread < THREADS; thread++) {
                    Stream stream = end.stream(thread * 2 / THREADS);
                    SplittableRandom random = new SplittableRandom(thread);
                    jobs.add(start(thread, () -> {
                        for (int i = 0; i < EACH; i++) {
                            byte[] request = message(0, i, size(random));
                            try (Message reply = stream.call(request, PATIENCE)) {
                                assertThat(Arrays.mismatch(reply.toByteArray(), request))
                                        .isEqualTo(-1);
                            }
                        }
                    }));
                }
            }
            awaitAll(pair, jobs);
            assertAllGivenBack(pair);
        }
    }

    @Test
    void blockedSendersGoInTheOrderInWhichTheyCame() throws Exception {
        try (Pair pair = new Pair(Medium.TCP, options("64KiB").build())) {
            pair.client.send(message(0, 0, 8));
            List<CompletableFuture<Void>> jobs = new ArrayList<>();
            for (int i = 1; i <= THREADS; i++) {
                byte[] message = message(0, i, i % 2 == 1 ? LARGE : 8);
                CompletableFuture<Void> done = new CompletableFuture<>();
                awaitBlocked(Jobs.start(builder(i / 2), () -> pair.client.send(message), done));
                jobs.add(done);
            }
            for (int i = 0; i <= THREADS; i++) {
                assertThat(ByteBuffer.wrap(Pair.next(pair.server)).getInt(4)).isEqualTo(i);
            }
            awaitAll(pair, jobs);
            assertAllGivenBack(pair);
        }
    }

    @Test
    void aBlockedSenderThatIsOvertakenAsksAgain() throws Exception {
        try (Pair pair = new Pair(Medium.TCP, options("64KiB").build())) {
            CompletableFuture<Void> sent = new CompletableFuture<>();
            try (SendBuffer early = pair.client.acquire(1)) {
                Jobs.start(Thread.ofVirtual(), () -> pair.client.send(NOISE), sent);
                await(pair, () -> pair.client.toString().contains("is at its memory-limit"));
                early.send(1);
            }
            assertThat(Pair.next(pair.server)).hasSize(1);
            assertThat(Arrays.mismatch(Pair.next(pair.server), NOISE)).isEqualTo(-1);
            Jobs.await(sent);
            assertAllGivenBack(pair);
        }
    }

    @Test
    void aBufferStillArrivesWhenAnotherMessageHasUsedPartOfItsRoom() throws Exception {
        try (Pair pair = new Pair(Medium.TCP, options("64KiB").build())) {
            CompletableFuture<Void> read = Jobs.async(() -> {
                assertThat(Pair.next(pair.server)).hasSize(1000);
                assertThat(Pair.next(pair.server)).hasSize(LARGE);
            });
            try (SendBuffer large = pair.client.acquire(LARGE)) {
                pair.client.send(new byte[1000]);
                large.send(LARGE);
            }
            awaitAll(pair, List.of(read));
            assertAllGivenBack(pair);
        }
    }

    @Test
    void twoNodesWhoseBuffersWereOvertakenDoNotPauseEachOthersHandlersForGood() throws Exception {
        try (Pair pair = new Pair(Medium.TCP, options("64KiB").build())) {
            AtomicInteger bytes = new AtomicInteger();
            pair.client.onMessage(message -> bytes.addAndGet(message.size()));
            pair.server.onMessage(message -> bytes.addAndGet(message.size()));
            try (SendBuffer out = pair.client.acquire(LARGE);
                    SendBuffer back = pair.server.acquire(LARGE)) {
                pair.client.send(new byte[1000]);
                pair.server.send(new byte[1000]);
                out.send(LARGE);
                back.send(LARGE);
            }
            await(pair, () -> bytes.get() == 2 * (1000 + LARGE));
            assertAllGivenBack(pair);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {20_000, LARGE})
    void tasksThatFillBothNodesAreRefusedAndPauseNoHandlerForGood(int size) throws Exception {
        try (Pair pair = new Pair(Medium.TCP, options("1MiB").build())) {
            AtomicInteger sent = new AtomicInteger();
            AtomicInteger received = new AtomicInteger();
            CyclicBarrier bothFull = new CyclicBarrier(2);
            List<CompletableFuture<Void>> refusals = new ArrayList<>();
            for (Connection end : List.of(pair.client, pair.server)) {
                end.onMessage(_ -> received.incrementAndGet());
                CompletableFuture<Void> refusal = new CompletableFuture<>();
                refusals.add(refusal);
                end.executor().execute(() -> {
                    try {
                        try {
                            while (true) {
                                end.send(Arrays.copyOf(NOISE, size));
                                sent.incrementAndGet();
                            }
                        } finally {
                            bothFull.await(PATIENCE.toNanos(), TimeUnit.NANOSECONDS);
                        }
                    } catch (Exception e) {
                        refusal.completeExceptionally(e);
                    }
                });
            }
            for (CompletableFuture<Void> refusal : refusals) {
                assertThat(Jobs.failureOf(refusal)).isInstanceOf(HawserException.Limit.class);
            }
            assertThat(sent).hasValueGreaterThanOrEqualTo(2);
            await(pair, () -> received.get() == sent.get());
            assertAllGivenBack(pair);
        }
    }

    @Test
    void aBufferThatStaysOpenBeyondTheLimitPausesNoHandler() throws Exception {
        try (Pair pair = new Pair(Medium.TCP, options("64KiB").build())) {
            AtomicInteger bytes = new AtomicInteger();
            pair.client.onMessage(message -> bytes.addAndGet(message.size()));
            pair.server.onMessage(message -> bytes.addAndGet(message.size()));
            try (SendBuffer open = pair.client.acquire(LARGE)) {
                pair.server.send(new byte[1000]);
                await(pair, () -> bytes.get() == 1000);
                open.send(LARGE);
            }
            await(pair, () -> bytes.get() == 1000 + LARGE);
            assertAllGivenBack(pair);
        }
    }

    @Test
    void thePeerGetsBackTheRoomForABufferThatWasNeverSent() throws Exception {
        try (Pair pair = new Pair(Medium.TCP, options("64KiB").build())) {
            pair.server.onMessage(_ -> {});
            pair.client.acquire(LARGE).close();
            assertAllGivenBack(pair);
        }
    }

    @Test
    void timeoutsNameTheCauseAndHarmNothing() throws Exception {
        Options options = options("64KiB").build();
        Options hurried = options.toBuilder().set(Option.SEND_TIMEOUT, MOMENT).build();
        try (Pair pair = new Pair(Medium.TCP, hurried, options)) {
            // The peer's answer names the cause, so wait until one has come.
            List<Jobs.Job> forms = List.of(
                    () -> pair.client.send(NOISE),
                    () -> pair.client.acquire(LARGE).close(),
                    () -> pair.client.call(NOISE, MOMENT).close());
            for (Jobs.Job form : forms) {
                await(pair, () -> timeoutOf(form).contains("is at its memory-limit"));
            }
            Pair.exchange(pair.client, pair.server);
            assertAllGivenBack(pair);
        }
    }

    @Test
    void aSenderThatIsInterruptedLeavesItsPlaceToTheNext() throws Exception {
        try (Pair pair = new Pair(Medium.TCP, options("64KiB").build())) {
            CompletableFuture<Void> first = new CompletableFuture<>();
            CompletableFuture<Void> second = new CompletableFuture<>();
            Thread interrupted = Jobs.start(Thread.ofVirtual(), () -> pair.client.send(NOISE), first);
            awaitBlocked(interrupted);
            awaitBlocked(Jobs.start(Thread.ofPlatform(), () -> pair.client.send(new byte[] {7}), second));
            interrupted.interrupt();
            assertThat(Jobs.failureOf(first)).isInstanceOf(InterruptedException.class);
            Jobs.await(second);
            assertThat(Pair.next(pair.server)).containsExactly(7);
            assertAllGivenBack(pair);
        }
    }

    @Test
    void callsThatAreGivenUpAtAnyMomentLeaveNothingBehind() throws Exception {
        try (Pair pair = new Pair(Medium.TCP, options("256KiB").build())) {
            List<CompletableFuture<Void>> jobs = new ArrayList<>();
            for (Connection end : List.of(pair.client, pair.server)) {
                end.onMessage(request -> request.reply(request));
                for (int thread = 0; thread < THREADS; thread++) {
                    SplittableRandom random = new SplittableRandom(thread);
                    jobs.add(start(thread, () -> {
                        for (int i = 0; i < EACH; i++) {
                            byte[] request = message(0, i, size(random));
                            try (Message reply = end.call(request, Duration.ofNanos(random.nextInt(20_000_000)))) {
                                assertThat(Arrays.mismatch(reply.toByteArray(), request))
                                        .isEqualTo(-1);
                            } catch (HawserException.Timeout e) {
                                assertThat(e).hasMessageStartingWith("call failed");
                            }
                        }
                        end.call(NOISE, PATIENCE).close();
                    }));
                }
            }
            awaitAll(pair, jobs);
            assertAllGivenBack(pair);
        }
    }

    @Test
    void aHandlerThatThrowsWakesTheSendersAndGivesEverythingBack() throws Exception {
        try (Pair pair = new Pair(Medium.TCP, options("64KiB").build())) {
            SendBuffer leftOpen = pair.client.acquire(10_000);
            List<CompletableFuture<Void>> jobs = new ArrayList<>();
            for (int thread = 0; thread < THREADS; thread++) {
                jobs.add(start(thread, () -> {
                    while (true) {
                        pair.client.send(NOISE);
                    }
                }));
            }
            pair.server.onMessage(_ -> {
                throw new HawserException.Closed("on purpose", null);
            });
            for (CompletableFuture<Void> job : jobs) {
                assertThat(Jobs.failureOf(job)).isInstanceOf(HawserException.Lost.class);
            }
            assertAllGivenBack(pair);
            assertThatThrownBy(() -> leftOpen.send(1)).isInstanceOf(HawserException.Lost.class);
        }
    }

    @Test
    void aMessageThatOutlivesItsConnectionCountsUntilItIsClosed() throws Exception {
        try (Pair pair = new Pair(Medium.TCP, options("64KiB").build())) {
            CompletableFuture<Void> sent = Jobs.async(() -> pair.client.send(NOISE));
            try (Message held = pair.server.receive(PATIENCE)) {
                Jobs.await(sent);
                pair.server.close();
                assertThat(isUnused(pair.serverNode)).isFalse();
                assertThat(Arrays.mismatch(held.toByteArray(), NOISE)).isEqualTo(-1);
            }
            assertAllGivenBack(pair);
        }
    }

    @Test
    void aChannelThatIsClosedInTheMiddleOfAMessageGivesItBack() throws Exception {
        try (Pair pair = new Pair(Medium.TCP, options("64KiB").build())) {
            CompletableFuture<Void> sent = Jobs.async(() -> pair.client.send(NOISE));
            assertThat(pair.server.asChannel().read(ByteBuffer.allocate(10))).isEqualTo(10);
            Jobs.await(sent);
            pair.server.close();
            assertAllGivenBack(pair);
        }
    }

    private static Options.Builder options(String limit) {
        // Unchecked, so that the threads meet in the log's own buffers.
        return Medium.TCP
                .options()
                .set(Option.CHECKED, false)
                .set("memory-limit", limit)
                .set("window", "128KiB")
                .set("send-queue", "128KiB");
    }

    /** Has several threads send in every blocking form, and one check that each one's messages come whole and in order. */
    private static void flood(Stream from, Stream to, List<CompletableFuture<Void>> jobs) {
        for (int thread = 0; thread < THREADS; thread++) {
            int sender = thread;
            SplittableRandom random = new SplittableRandom(thread);
            jobs.add(start(thread, () -> {
                for (int i = 0; i < EACH; i++) {
                    byte[] message = message(sender, i, size(random));
                    switch (random.nextInt(3)) {
                        case 0 -> from.send(message);
                        case 1 -> from.send(Arrays.copyOf(message, 3), Arrays.copyOfRange(message, 3, message.length));
                        default -> {
                            from.acquire(size(random)).close();
                            try (SendBuffer buffer = from.acquire(message.length)) {
                                buffer.put(0, MemorySegment.ofArray(message), 0, message.length);
                                // So that other writers overtake it.
                                Thread.sleep(1);
                                buffer.send(message.length);
                            }
                        }
                    }
                }
            }));
        }
        jobs.add(Jobs.async(() -> {
            int[] next = new int[THREADS];
            for (int i = 0; i < THREADS * EACH; i++) {
                byte[] got = Pair.next(to);
                int sender = ByteBuffer.wrap(got).getInt(0);
                assertThat(Arrays.mismatch(got, message(sender, next[sender]++, got.length)))
                        .isEqualTo(-1);
            }
        }));
    }

    private static int size(SplittableRandom random) {
        return random.nextInt(8, new int[] {64, 64, 64, 2000, 2000, 20_000, 200_000, LARGE}[random.nextInt(8)]);
    }

    private static byte[] message(int sender, int number, int size) {
        return ByteBuffer.wrap(Arrays.copyOf(NOISE, size))
                .putInt(sender)
                .putInt(number)
                .array();
    }

    private static Thread.Builder builder(int number) {
        return number % 2 == 0 ? Thread.ofVirtual() : Thread.ofPlatform().daemon();
    }

    private static CompletableFuture<Void> start(int number, Jobs.Job job) {
        CompletableFuture<Void> done = new CompletableFuture<>();
        Jobs.start(builder(number), job, done);
        return done;
    }

    private static String timeoutOf(Jobs.Job job) {
        return String.valueOf(
                catchThrowableOfType(HawserException.Timeout.class, job::run).getMessage());
    }

    private static void awaitBlocked(Thread thread) throws InterruptedException {
        while (thread.getState() != Thread.State.TIMED_WAITING) {
            assertThat(thread.isAlive()).as("the sender has to wait").isTrue();
            Thread.sleep(1);
        }
    }

    private static void awaitAll(Pair pair, List<CompletableFuture<Void>> jobs) throws Exception {
        await(
                pair,
                () -> jobs.stream().allMatch(CompletableFuture::isDone)
                        || jobs.stream().anyMatch(CompletableFuture::isCompletedExceptionally));
        for (CompletableFuture<Void> job : jobs) {
            job.getNow(null);
        }
    }

    private static void assertAllGivenBack(Pair pair) throws InterruptedException {
        await(pair, () -> isUnused(pair.clientNode) && isUnused(pair.serverNode));
    }

    private static boolean isUnused(Node node) {
        return node.resources().getFirst().detail().matches("0 B of the memory-limit of .* in use");
    }

    private static void await(Pair pair, BooleanSupplier condition) throws InterruptedException {
        long startNs = System.nanoTime();
        while (!condition.getAsBoolean()) {
            assertThat(System.nanoTime() - startNs)
                    .withFailMessage(() -> "stuck: " + describe(pair.clientNode, pair.client) + " and "
                            + describe(pair.serverNode, pair.server))
                    .isLessThan(PATIENCE.toNanos());
            Thread.sleep(10);
        }
    }

    private static String describe(Node node, Connection connection) {
        return node.resources().getFirst().detail() + ", " + connection;
    }
}
