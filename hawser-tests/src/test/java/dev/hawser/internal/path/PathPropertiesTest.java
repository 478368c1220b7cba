package dev.hawser.internal.path;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Violation;
import dev.hawser.testkit.sim.SimFabric;
import dev.hawser.testkit.sim.Simulation;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;

/** In the engine's own package, since these classes are private to it. */
class PathPropertiesTest {
    @Property(seed = "1")
    void creditsAreSpentInTheOrderInWhichTheyWereGranted(
            @ForAll @Size(max = 20) List<@Size(max = 31) List<Boolean>> grants, @ForAll Random random) {
        Credits owed = new Credits();
        Credits held = new Credits();
        Queue<Integer> model = new ArrayDeque<>();
        for (List<Boolean> receives : grants) {
            for (int keep = random.nextInt(32 - receives.size()); model.size() > keep; held.spend()) {
                assertThat(held.nextBytes()).isEqualTo(model.remove());
            }
            receives.forEach(owed::add);
            receives.forEach(large -> model.add(large ? Pool.LARGE : Pool.SMALL));
            int grant = owed.takeAll();
            held.addAll(grant);
            assertThat(Credits.countOf(grant)).isEqualTo(receives.size());
            assertThat(owed.count()).isZero();
            assertThat(held.count()).isEqualTo(model.size());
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
            Frames.writeHeader(stream, at, Frames.DATA, 0, 0, length);
            sent.add(ByteBuffer.wrap(bytes, at, length));
            at += length;
        }
        assertThat(read(stream, random)).isEqualTo(sent);
    }

    @Property(seed = "1", tries = 300)
    void anImpossibleLengthIsAViolationHoweverItIsCut(@ForAll int drawn, @ForAll Random random) {
        int length = drawn < Frames.HEADER ? drawn : drawn + Frames.MAX_LENGTH - Frames.HEADER + 1;
        MemorySegment stream = MemorySegment.ofArray(new byte[Frames.HEADER]);
        Frames.writeHeader(stream, 0, Frames.DATA, 0, 0, length);
        assertThatThrownBy(() -> read(stream, random)).isInstanceOf(Violation.class);
    }

    private static List<ByteBuffer> read(MemorySegment stream, Random random) throws Exception {
        try (Simulation sim = new Simulation(1)) {
            SimFabric fabric = sim.host("host").newProcess();
            Loop loop = new Loop(fabric, fabric.openPoller());
            Pool pool = new Pool(loop, false, () -> {});
            Collector collector = new Collector();
            FrameReader reader = new TcpPath(loop, pool, null, null, "", collector).reader;
            for (long at = 0; at < stream.byteSize(); ) {
                int length = (int) Math.min(stream.byteSize() - at, random.nextInt(1, 2 << random.nextInt(18)));
                reader.feed(stream.asSlice(0, at + length), at, length);
                at += length;
            }
            return collector.frames;
        }
    }

    private static final class Collector implements Path.Events {
        private final List<ByteBuffer> frames = new ArrayList<>();

        @Override
        public void onFrame(MemorySegment memory, long at, long lead) {
            frames.add(ByteBuffer.wrap(memory.asSlice(at, Frames.length(lead)).toArray(ValueLayout.JAVA_BYTE)));
        }

        @Override
        public void onFlushNeeded() {}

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
