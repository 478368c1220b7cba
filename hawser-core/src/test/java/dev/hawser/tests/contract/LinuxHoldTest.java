package dev.hawser.tests.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Handle;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Only the Linux fabric can make an arena refuse to close. */
class LinuxHoldTest extends Contract {
    @Override
    protected Testbed openTestbed() throws FabricException {
        return LinuxTestbed.loopback();
    }

    @Test
    void anArenaIsHeldFromTheReturnOfHoldToTheReturnOfClose() throws FabricException {
        for (int round = 0; round < 200; round++) {
            Arena arena = Arena.ofShared();
            Handle hold = own(server.hold(arena.allocate(8)));
            assertThatThrownBy(arena::close).isInstanceOf(IllegalStateException.class);

            hold.close();

            arena.close();
        }
        assertThat(holders()).isEmpty();
    }

    @Test
    void twoHoldsShareADaemonThreadAndClosingOneTwiceLeavesTheOther() throws FabricException {
        try (Arena arena = Arena.ofShared()) {
            Handle first = own(server.hold(arena.allocate(8)));
            Handle second = own(client.hold(arena.allocate(8).asReadOnly()));
            assertThat(holders()).singleElement().matches(Thread::isDaemon);

            first.close();
            first.close();

            assertThatThrownBy(arena::close).isInstanceOf(IllegalStateException.class);
            second.close();
        }
    }

    @Test
    void aMappedFileStaysMapped(@TempDir Path folder) throws Exception {
        Path path = Files.write(folder.resolve("lent"), new byte[] {1, 2, 3});
        try (Arena arena = Arena.ofShared();
                FileChannel file = FileChannel.open(path)) {
            MemorySegment mapped = file.map(FileChannel.MapMode.READ_ONLY, 0, 3, arena);
            Handle hold = own(server.hold(mapped));

            assertThatThrownBy(arena::close).isInstanceOf(IllegalStateException.class);

            assertThat(bytes(mapped, 0, 3)).containsExactly(1, 2, 3);
            hold.close();
        }
    }

    @Test
    void interruptsNeitherEndAHoldNorGetLost() throws FabricException {
        try (Arena arena = Arena.ofShared()) {
            Thread.currentThread().interrupt();
            Handle hold = own(server.hold(arena.allocate(8)));
            assertThat(Thread.interrupted()).isTrue();
            holders().forEach(Thread::interrupt);
            settle();
            assertThatThrownBy(arena::close).isInstanceOf(IllegalStateException.class);

            Thread.currentThread().interrupt();
            hold.close();

            assertThat(Thread.interrupted()).isTrue();
        }
    }

    @Test
    void theGlobalArenaNeedsNoThreadAndTheHeapIsRefused() throws FabricException {
        own(server.hold(Arena.global().allocate(8)));

        assertFails(() -> server.hold(MemorySegment.ofArray(new byte[8])), Errno.EFAULT);
        assertThat(holders()).isEmpty();
    }

    private static List<Thread> holders() {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().equals("hawser-hold"))
                .toList();
    }
}
