package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.FabricException;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;

/** How much memory the kernel lets this process pin. */
final class MemlockLimit {
    /** The kernel gives the initial user namespace a fixed inode number, PROC_USER_INIT_INO. */
    private static final String INITIAL_USER_NAMESPACE = "user:[4026531837]";

    private static final String EFFECTIVE_CAPABILITIES = "CapEff:";

    private MemlockLimit() {}

    static long read() {
        if (exempt()) {
            return Long.MAX_VALUE;
        }
        try (Scratch scratch = new Scratch(Abi.Rlimit.SIZE)) {
            scratch.checked(LibC.GETRLIMIT, Abi.RLIMIT_MEMLOCK, scratch.address, 0);
            long limit = Abi.Rlimit.CURRENT.get(scratch.address);
            return limit < 0 ? Long.MAX_VALUE : limit; // RLIM_INFINITY is all ones.
        } catch (FabricException e) {
            return Long.MAX_VALUE; // Unknown. A registration that exceeds the limit still fails by itself.
        }
    }

    /** Root in a rootless container has CAP_IPC_LOCK too, but the kernel honours it only in the initial namespace. */
    private static boolean exempt() {
        try {
            for (String line : Files.readAllLines(Path.of("/proc/self/status"), StandardCharsets.ISO_8859_1)) {
                if (line.startsWith(EFFECTIVE_CAPABILITIES)) {
                    long capabilities = Long.parseUnsignedLong(
                            line.substring(EFFECTIVE_CAPABILITIES.length()).strip(), 16);
                    return (capabilities >>> Abi.CAP_IPC_LOCK & 1) != 0 && inInitialUserNamespace();
                }
            }
            return false;
        } catch (IOException e) {
            return false; // Without /proc, assume that the limit applies.
        }
    }

    private static boolean inInitialUserNamespace() throws IOException {
        try {
            return Files.readSymbolicLink(Path.of("/proc/self/ns/user"))
                    .toString()
                    .equals(INITIAL_USER_NAMESPACE);
        } catch (NoSuchFileException e) {
            return true; // A kernel without user namespaces.
        }
    }
}
