package dev.hawser.internal.fabric.linux;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.LocalIpc;
import dev.hawser.internal.fabric.LocalListener;
import dev.hawser.internal.fabric.Memory;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.foreign.Arena;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What the kernel lets a peer do with shared memory, and what is refused as a peer's memory or socket. */
class MemfdTest {
    private static final int BYTES = 16 * 1024;

    @Test
    void aPeerCanNeitherResizeItNorWriteToIt() throws Exception {
        Memfd own = Memfd.create(BYTES);
        try (RandomAccessFile file = new RandomAccessFile("/proc/self/fd/" + own.fd(), "rw")) {
            assertThatThrownBy(() -> file.setLength(0)).isInstanceOf(IOException.class);
            assertThatThrownBy(() -> file.setLength(2 * BYTES)).isInstanceOf(IOException.class);
            assertThatThrownBy(() -> file.write(1)).isInstanceOf(IOException.class);
            assertThatThrownBy(() -> MappedMemory.mapShared(own.fd(), BYTES, Abi.PROT_WRITE, 0))
                    .isInstanceOf(FabricException.class);
        } finally {
            own.close();
        }
    }

    @Test
    void aPeersMappingSeesLaterWritesAndOutlivesTheWriters() throws Exception {
        Memfd own = Memfd.create(BYTES);
        Memory peers = Memfd.mapPeers(own.fd(), BYTES);
        own.segment().set(ValueLayout.JAVA_LONG, BYTES - 8, 42);
        own.close();
        assertThat(peers.segment().get(ValueLayout.JAVA_LONG, BYTES - 8)).isEqualTo(42);
        assertThat(peers.segment().isReadOnly()).isTrue();
        peers.close();
    }

    @Test
    void aSymbolicLinkInTheFolderIsNotFollowed(@TempDir Path folder) throws Exception {
        LocalIpc ipc = new UnixSockets();
        LocalListener listener = ipc.listen(folder.toString(), "real");
        try {
            Files.createSymbolicLink(folder.resolve("link"), folder.resolve("real"));
            ipc.connect(folder.toString(), "real").close();
            assertThatThrownBy(() -> ipc.connect(folder.toString(), "link")).hasMessageContaining("ECONNREFUSED");
        } finally {
            listener.close();
        }
    }

    @Test
    void memoryThatCouldShrinkOrIsShortIsRefused() throws Exception {
        Memfd sealed = Memfd.create(BYTES);
        int unsealed = (int) LibC.SYSCALL.call(
                Abi.SYS_memfd_create, Arena.global().allocateFrom("test").address(), Abi.MFD_ALLOW_SEALING);
        int socket = Sockets.create(Abi.AF_UNIX);
        try (Scratch scratch = new Scratch(0)) {
            scratch.checked(LibC.FALLOCATE, unsealed, 0, 0, 2 * BYTES, 0);
            for (int fd : new int[] {sealed.fd(), unsealed, socket}) {
                assertThatThrownBy(() -> Memfd.mapPeers(fd, 2 * BYTES))
                        .hasMessageContaining("sealed against shrinking");
            }
        } finally {
            sealed.close();
            LibC.CLOSE.call(unsealed);
            LibC.CLOSE.call(socket);
        }
    }
}
