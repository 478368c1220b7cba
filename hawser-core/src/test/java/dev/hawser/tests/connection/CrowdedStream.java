package dev.hawser.tests.connection;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.SendBuffer;
import dev.hawser.Stream;
import dev.hawser.tests.support.Noise;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;

/** One direction of a stream, with several threads at each end, and the record of what each sent and received. */
final class CrowdedStream {
    static final int SENDERS = 4;
    private static final int RECEIVERS = 3;
    private static final int HEADER = 8;

    private final Stream from;
    private final Stream to;
    private final BooleanSupplier ending;
    private final AtomicIntegerArray sent = new AtomicIntegerArray(SENDERS);
    private final List<BitSet> arrived =
            IntStream.range(0, SENDERS).mapToObj(_ -> new BitSet()).toList();
    private final AtomicInteger received = new AtomicInteger();
    private final AtomicInteger cleanEnds = new AtomicInteger();

    /** {@code ending} says whether the test has begun to end the stream, before which nothing may fail. */
    CrowdedStream(Stream from, Stream to, BooleanSupplier ending) {
        this.from = from;
        this.to = to;
        this.ending = ending;
    }

    void start(Crowd crowd, int quota) {
        IntStream.range(0, SENDERS).forEach(sender -> crowd.add(() -> send(sender, quota)));
        IntStream.range(0, RECEIVERS).forEach(_ -> crowd.add(this::receive));
    }

    int received() {
        return received.get();
    }

    boolean anyEndedCleanly() {
        return cleanEnds.get() > 0;
    }

    /** Asserts that exactly the messages whose send returned have arrived, and then a clean end. */
    void assertComplete() {
        assertThat(cleanEnds).hasValue(RECEIVERS);
        for (int sender = 0; sender < SENDERS; sender++) {
            BitSet all = new BitSet();
            all.set(0, sent.get(sender));
            assertThat(arrived.get(sender)).as("sender %d", sender).isEqualTo(all);
        }
    }

    /** Asserts that no message arrived whose send had failed. */
    void assertNothingInvented() {
        for (int sender = 0; sender < SENDERS; sender++) {
            assertThat(arrived.get(sender).length()).as("sender %d", sender).isLessThanOrEqualTo(sent.get(sender));
        }
    }

    private static byte[] payload(int sender, int number) {
        int size = HEADER + (number % 50 == 49 ? 70_000 : number * 37 % 600);
        return ByteBuffer.wrap(Noise.bytes(size, (long) sender << 32 | number))
                .order(ByteOrder.LITTLE_ENDIAN)
                .putInt(sender)
                .putInt(number)
                .array();
    }

    private void send(int sender, int quota) throws HawserException {
        while (sent.get(sender) < quota) {
            try {
                sendOne(payload(sender, sent.get(sender)), sent.get(sender) + sender);
                sent.incrementAndGet(sender);
            } catch (InterruptedException _) {
                // It was not sent, so it is sent again: a copy would show.
            } catch (HawserException e) {
                expected(e);
                return;
            }
        }
    }

    private void sendOne(byte[] message, int turn) throws HawserException, InterruptedException {
        if (turn % 3 == 0) {
            from.acquire(message.length).close();
            try (SendBuffer buffer = from.acquire(message.length)) {
                buffer.put(0, MemorySegment.ofArray(message), 0, message.length);
                buffer.send(message.length);
            }
        } else if (turn % 3 == 1 || !from.trySend(message)) {
            from.send(MemorySegment.ofArray(message));
        }
    }

    /** Waits with no timeout, so that a lost wake-up is a hang. */
    private void receive() throws HawserException {
        int[] next = new int[SENDERS];
        while (true) {
            try (Message message = to.receive()) {
                if (message == null) {
                    cleanEnds.incrementAndGet();
                    return;
                }
                int sender = message.getInt(0);
                int number = message.getInt(4);
                assertThat(number).as("the order of sender %d", sender).isGreaterThanOrEqualTo(next[sender]);
                assertThat(Arrays.mismatch(message.toByteArray(), payload(sender, number)))
                        .isEqualTo(-1);
                next[sender] = number + 1;
                note(sender, number);
            } catch (InterruptedException _) {
                // It took no message: a loss would show.
            } catch (HawserException e) {
                expected(e);
                return;
            }
        }
    }

    private synchronized void note(int sender, int number) {
        assertThat(arrived.get(sender).get(number))
                .as("message %d of sender %d is a repeat", number, sender)
                .isFalse();
        arrived.get(sender).set(number);
        received.incrementAndGet();
    }

    private void expected(HawserException failure) throws HawserException {
        if (!ending.getAsBoolean()) {
            throw failure;
        }
    }
}
