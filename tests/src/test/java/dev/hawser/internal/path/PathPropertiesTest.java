package dev.hawser.internal.path;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Violation;
import dev.hawser.testkit.sim.SimFabric;
import dev.hawser.testkit.sim.Simulation;
import dev.hawser.tests.support.HandFrames;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import java.util.function.BooleanSupplier;
import java.util.function.IntSupplier;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;

/** In the engine's own package, since these classes are private to it. */
class PathPropertiesTest {
    private static final int LOG_BYTES = 4 * Frames.MAX_SPAN;

    @Property(seed = "1")
    void creditsAreSpentInTheOrderInWhichTheyWereGranted(
            @ForAll @Size(max = 20) List<@Size(max = 31) List<@IntRange(max = 2) Integer>> grants,
            @ForAll Random random) {
        long held = Credits.NONE;
        Queue<Integer> model = new ArrayDeque<>();
        for (List<Integer> kinds : grants) {
            for (int keep = random.nextInt(32 - kinds.size()); model.size() > keep; held = Credits.spend(held)) {
                assertThat(Credits.next(held)).isEqualTo(model.remove());
            }
            model.addAll(kinds.stream().sorted().toList().reversed());
            held = Credits.addField(
                    held,
                    kinds.stream().mapToInt(kind -> Credits.field(kind, 1)).sum());
            assertThat(Credits.count(held)).isEqualTo(model.size());
            assertThat(Credits.hasTwo(held)).isEqualTo(model.size() >= 2);
        }
    }

    @Property(seed = "1", tries = 300)
    void framesAreTheSameHoweverTheirBytesAreCut(
            @ForAll @Size(max = 8) List<@IntRange(min = Frames.HEADER, max = Frames.MAX_LENGTH) Integer> lengths,
            @ForAll Random random)
            throws Exception {
        byte[] bytes = new byte[lengths.stream().mapToInt(Integer::intValue).sum()];
        random.nextBytes(bytes);
        MemorySegment stream = MemorySegment.ofArray(bytes);
        List<ByteBuffer> sent = new ArrayList<>();
        int at = 0;
        for (int length : lengths) {
            Frames.setWord(stream, at, 0, Frames.lead(Frames.DATA, 0, 0, length));
            sent.add(ByteBuffer.wrap(bytes, at, length));
            at += length;
        }
        assertThat(read(stream, random, false)).isEqualTo(sent);
        assertThat(read(stream, random, true)).isEqualTo(sent);
    }

    @Property(seed = "1", tries = 300)
    void anImpossibleLengthIsAViolationHoweverItIsCut(@ForAll int drawn, @ForAll Random random) {
        int length = drawn < Frames.HEADER ? drawn : drawn + Frames.MAX_LENGTH - Frames.HEADER + 1;
        MemorySegment stream = MemorySegment.ofArray(new byte[Frames.HEADER]);
        Frames.setWord(stream, 0, 0, Frames.lead(Frames.DATA, 0, 0, length));
        assertThatThrownBy(() -> read(stream, random, random.nextBoolean())).isInstanceOf(Violation.class);
    }

    @Example
    void aRunOfLargeFramesLandsAndAnUnfinishedOneIsGivenBack() throws Exception {
        MemorySegment stream = MemorySegment.ofArray(new byte[20 * Frames.MAX_LENGTH - 1]);
        for (long at = 0; at < stream.byteSize(); at += Frames.MAX_LENGTH) {
            Frames.setWord(stream, at, 0, Frames.lead(Frames.DATA, 0, 0, Frames.MAX_LENGTH));
        }
        Collector collector = read(stream, () -> Integer.MAX_VALUE, () -> true);
        assertThat(collector.frames).hasSize(19);
        assertThat(collector.landed)
                .as("all but the three that the first read held")
                .isEqualTo(16);
    }

    @Property(seed = "1", tries = 100)
    void spansAreTheSameHoweverTheirBytesAreCutAndWhereverTheyAreRead(
            @ForAll @Size(max = 4) List<@IntRange(min = 1, max = Frames.MAX_SPAN) Integer> lengths,
            @ForAll Random random)
            throws Exception {
        byte[] log = new byte[lengths.stream().mapToInt(Integer::intValue).sum()];
        random.nextBytes(log);
        Collector collector =
                read(spans(log, lengths), () -> random.nextInt(1, 2 << random.nextInt(18)), random::nextBoolean);
        assertThat(collector.log.asSlice(0, collector.received).asByteBuffer()).isEqualTo(ByteBuffer.wrap(log));
        assertThat(collector.frames).hasSameSizeAs(lengths);
    }

    @Example
    void aRunOfSpansIsReadInPlace() throws Exception {
        List<Integer> lengths = List.of(Frames.MAX_SPAN, Frames.MAX_SPAN, Frames.MAX_SPAN, Frames.MAX_SPAN);
        Collector collector = read(spans(new byte[LOG_BYTES], lengths), () -> 64 * 1024, () -> true);
        assertThat(collector.readInPlace)
                .as("all but the first read, and a short one after each span or message")
                .isGreaterThan(LOG_BYTES - 128 * 1024);
    }

    /** Each is followed by a PING. */
    private static MemorySegment spans(byte[] log, List<Integer> lengths) {
        byte[] all = {};
        int at = 0;
        for (int length : lengths) {
            byte[] span = HandFrames.span(0, at, length, Arrays.copyOfRange(log, at, at + length));
            all = HandFrames.join(all, span, HandFrames.frame(Frames.PING, 0, 0, new byte[8]));
            at += length;
        }
        return MemorySegment.ofArray(all);
    }

    private static List<ByteBuffer> read(MemorySegment stream, Random random, boolean lends) throws Exception {
        return read(stream, () -> random.nextInt(1, 2 << random.nextInt(18)), () -> lends && random.nextInt(4) > 0)
                .frames;
    }

    private static Collector read(MemorySegment stream, IntSupplier cuts, BooleanSupplier lends) throws Exception {
        ByteBuffer waiting = stream.asByteBuffer();
        StreamSocket socket = (StreamSocket) Proxy.newProxyInstance(
                StreamSocket.class.getClassLoader(), new Class<?>[] {StreamSocket.class}, (_, _, args) -> {
                    int count = Math.min(Math.min(waiting.remaining(), (int) args[2]), cuts.getAsInt());
                    MemorySegment.copy(stream, waiting.position(), (MemorySegment) args[0], (long) args[1], count);
                    waiting.position(waiting.position() + count);
                    return count;
                });
        try (Simulation sim = new Simulation(1)) {
            SimFabric fabric = sim.host("host").newProcess();
            Loop loop = new Loop(fabric, fabric.openPoller());
            Collector collector = new Collector(lends);
            Pool pool = new Pool(loop, false, () -> {});
            SocketReader reader = new TcpPath(loop, pool, null, null, "", null, collector).input;
            reader.readLargeFramesInto(collector);
            MemorySegment shared = MemorySegment.ofArray(new byte[256 * 1024]);
            while (waiting.hasRemaining()) {
                assertThat(reader.read(socket, shared)).isPositive();
            }
            reader.clear();
            assertThat(collector.lent).isNull();
            return collector;
        }
    }

    private static final class Collector implements TcpPath.Events, FrameAllocator, MessageBuffer {
        private final List<ByteBuffer> frames = new ArrayList<>();
        private final BooleanSupplier lends;
        private MemorySegment lent;
        private int landed;
        private final MemorySegment log = MemorySegment.ofArray(new byte[LOG_BYTES]);
        private final MemorySegment message = MemorySegment.ofArray(new byte[LOG_BYTES]);
        private long received;
        private long spanStart;
        private long readInPlace;

        Collector(BooleanSupplier lends) {
            this.lends = lends;
        }

        @Override
        public MemorySegment allocate(int bytes) {
            assertThat(lent).isNull();
            lent = lends.getAsBoolean() ? MemorySegment.ofArray(new byte[bytes]) : null;
            return lent;
        }

        @Override
        public void free() {
            lent.fill((byte) 0);
            lent = null;
        }

        @Override
        public void onFrame(MemorySegment memory, long at, long lead) {
            landed += memory.equals(lent) ? 1 : 0;
            frames.add(ByteBuffer.wrap(memory.asSlice(at, Frames.length(lead)).toArray(ValueLayout.JAVA_BYTE)));
        }

        @Override
        public void onSpan(long lead, long ack) {
            spanStart = received;
        }

        @Override
        public void onSpanBytes(long lead, long position, MemorySegment memory, long at) {
            assertThat(position).isEqualTo(received);
            assertThat((position - spanStart) % 8).isZero();
            MemorySegment.copy(memory, at, log, position, Frames.length(lead));
            received += Frames.length(lead);
            readInPlace += memory.equals(message) ? Frames.length(lead) : 0;
        }

        @Override
        public boolean carriesData() {
            return true;
        }

        @Override
        public MessageBuffer bufferAt(int id, long position) {
            return lends.getAsBoolean() ? this : null;
        }

        @Override
        public MemorySegment memory() {
            return message;
        }

        @Override
        public long offsetOf(long position) {
            return position;
        }

        /** As if a message ended every 100,003 bytes. */
        @Override
        public int roomFrom(long position) {
            return (int) (100_003 - position % 100_003);
        }

        @Override
        public void onFlushNeeded() {}

        @Override
        public void onCrash(Throwable error) {
            throw new AssertionError(error);
        }

        @Override
        public void onViolation(Violation violation) {
            throw new AssertionError(violation);
        }

        @Override
        public void onDown(String cause) {
            throw new AssertionError(cause);
        }
    }
}
