package dev.hawser.tests.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Handle;
import dev.hawser.internal.fabric.Memory;
import dev.hawser.internal.fabric.NetInterface;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.InetAddress;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** The clock, randomness, names and memory. */
public abstract class HostContract extends Contract {
    @Test
    void theClockIsNeverNegativeAndAdvances() {
        long before = server.nanoTime();
        bed.pass(Duration.ofMillis(20));

        assertThat(before).isNotNegative();
        assertThat(server.nanoTime() - before)
                .isGreaterThanOrEqualTo(Duration.ofMillis(20).toNanos());
    }

    @Test
    void randomBytesFillTheWholeArrayAndDoNotRepeat() {
        byte[] first = new byte[1000];
        byte[] second = new byte[1000];
        server.randomBytes(first);
        server.randomBytes(second);

        assertThat(Arrays.copyOfRange(first, 984, 1000)).isNotEqualTo(Arrays.copyOfRange(second, 984, 1000));
    }

    @Test
    void anOffloadedLookUpResolvesALiteral() throws Exception {
        InetAddress address = bed.server().address();
        CompletableFuture<List<InetAddress>> found = new CompletableFuture<>();
        client.offload(() -> {
            try {
                found.complete(client.resolve(address.getHostAddress()));
            } catch (FabricException e) {
                found.completeExceptionally(e);
            }
        });
        await("the look-up", found::isDone);

        assertThat(found.get()).containsExactly(address);
    }

    @Test
    void onlyALocalAddressHasAnInterface() {
        NetInterface found = server.interfaceOf(bed.server().address()).orElseThrow();

        assertThat(found.index()).isPositive();
        assertThat(found.hardwareAddress()).matches("|[0-9a-f]{12}|[0-9a-f]{40}");
        assertThat(server.interfaceOf(InetAddress.ofLiteral("203.0.113.77"))).isEmpty();
    }

    @Test
    void memoryIsZeroedEvenAfterOtherMemoryWasUsed() throws Exception {
        Memory used = server.allocate(10_000);
        used.segment().fill((byte) 7);
        used.close();

        assertThat(memory(server, 10_000).toArray(ValueLayout.JAVA_BYTE)).isEqualTo(new byte[10_000]);
    }

    @Test
    void anyThreadMayUseMemory() throws Exception {
        MemorySegment segment = memory(server, 4096);
        Thread.ofPlatform()
                .start(() -> segment.set(ValueLayout.JAVA_LONG, 8, 42))
                .join();

        assertThat(segment.get(ValueLayout.JAVA_LONG, 8)).isEqualTo(42);
    }

    @Test
    void onlyAnOpenArenaThatEveryThreadMayUseCanBeHeld() throws Exception {
        MemorySegment shared;
        try (Arena confined = Arena.ofConfined();
                Arena arena = Arena.ofShared()) {
            shared = arena.allocate(8);
            Handle hold = server.hold(shared);
            hold.close();
            hold.close();
            assertFails(() -> server.hold(confined.allocate(8)), Errno.EFAULT);
        }

        assertFails(() -> server.hold(shared), Errno.EFAULT);
    }

    @Test
    void closedMemoryThrowsOnAccessAndClosesAgainQuietly() throws Exception {
        Memory memory = server.allocate(4096);
        MemorySegment slice = memory.segment().asSlice(8);
        memory.close();
        memory.close();

        assertThatThrownBy(() -> slice.get(ValueLayout.JAVA_BYTE, 0)).isInstanceOf(IllegalStateException.class);
    }
}
