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
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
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
            SocketReader reader = new SocketReader(pool, new TcpPath(loop, pool, null, null, "", null, collector));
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

    private static final class Collector implements Path.Events, FrameAllocator {
        private final List<ByteBuffer> frames = new ArrayList<>();
        private final BooleanSupplier lends;
        private MemorySegment lent;
        private int landed;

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
