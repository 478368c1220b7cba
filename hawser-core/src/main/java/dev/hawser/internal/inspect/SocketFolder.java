package dev.hawser.internal.inspect;

import java.io.IOException;
import java.net.BindException;
import java.net.ConnectException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/**
 * The location of a process's inspection socket, in a folder that belongs to the process's user and that no other user
 * may enter.
 *
 * @param uid the user's number, or -1 on a system without {@code /proc}
 */
record SocketFolder(Path socket, int uid) {
    static final int MAX_COPIES = 64;

    private static final Set<PosixFilePermission> PRIVATE = PosixFilePermissions.fromString("rwx------");

    static SocketFolder ofThisProcess() throws IOException {
        return Files.isDirectory(Path.of("/proc/self/root"))
                ? onLinux("self", Path.of("/tmp"))
                : elsewhere(ProcessHandle.current().pid());
    }

    /**
     * Resolves the path through {@code /proc/PID/root}, so that the socket is also found in a container and under
     * systemd's PrivateTmp.
     */
    static SocketFolder of(long pid) throws IOException {
        return Files.isDirectory(Path.of("/proc/self/root"))
                ? onLinux("" + pid, Path.of("/proc/" + pid + "/root/tmp"))
                : elsewhere(pid);
    }

    /** Returns the socket of one of the process's copies of Hawser, which count from 1. */
    Path socket(int copy) {
        return copy == 1 ? socket : socket.resolveSibling(socket.getFileName() + "-" + copy);
    }

    /**
     * Binds the socket of the first copy that no other class loader in this process has taken, and returns its path.
     */
    Path bind(ServerSocketChannel listener) throws IOException {
        for (int copy = 1; ; copy++) {
            Path free = socket(copy);
            try {
                if (Files.exists(free, LinkOption.NOFOLLOW_LINKS) && !answers(free)) {
                    Files.deleteIfExists(free);
                }
                listener.bind(UnixDomainSocketAddress.of(free));
                return free;
            } catch (BindException e) {
                if (copy == MAX_COPIES) {
                    throw e;
                }
            }
        }
    }

    Path folder() {
        return Objects.requireNonNull(socket.getParent());
    }

    void create() throws IOException {
        try {
            if (isPosix()) {
                Files.createDirectory(folder(), PosixFilePermissions.asFileAttribute(PRIVATE));
            } else {
                Files.createDirectory(folder());
            }
        } catch (FileAlreadyExistsException _) {
            // Another user may have created the folder, so its owner and mode are checked below.
        }
        check();
    }

    void check() throws IOException {
        if (!isPosix()) {
            return;
        }
        PosixFileAttributes found =
                Files.readAttributes(folder(), PosixFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
        boolean own = uid < 0
                ? found.owner().getName().equals(System.getProperty("user.name"))
                : Files.getAttribute(folder(), "unix:uid", LinkOption.NOFOLLOW_LINKS)
                        .equals(uid);
        if (!own || !found.isDirectory() || !found.permissions().equals(PRIVATE)) {
            throw new IOException(folder() + " must be a folder of the process's user, with mode 700");
        }
    }

    /**
     * Removes the sockets of processes that were killed. A socket that still accepts connections belongs to
     * another container.
     */
    void sweep() throws IOException {
        try (DirectoryStream<Path> sockets = Files.newDirectoryStream(folder(), "[0-9]*")) {
            for (Path other : sockets) {
                String pid = String.valueOf(other.getFileName()).replaceFirst("-[0-9]+$", "");
                if (pid.matches("[0-9]{1,18}")
                        && ProcessHandle.of(Long.parseLong(pid)).isEmpty()
                        && !answers(other)) {
                    Files.deleteIfExists(other);
                }
            }
        }
    }

    private static boolean answers(Path socket) {
        try (SocketChannel probe = SocketChannel.open(StandardProtocolFamily.UNIX)) {
            probe.configureBlocking(false);
            probe.connect(UnixDomainSocketAddress.of(socket));
            return true;
        } catch (IOException e) {
            return !(e instanceof ConnectException);
        }
    }

    private boolean isPosix() {
        return socket.getFileSystem().supportedFileAttributeViews().contains("posix");
    }

    private static SocketFolder onLinux(String process, Path tmp) throws IOException {
        Map<String, List<String>> status = new HashMap<>();
        for (String line : Files.readAllLines(Path.of("/proc", process, "status"), StandardCharsets.ISO_8859_1)) {
            List<String> fields = List.of(line.split("\\s+", -1));
            status.put(fields.getFirst(), fields);
        }
        List<String> pids = status.getOrDefault("NSpid:", Objects.requireNonNull(status.get("Pid:")));
        String uid = Objects.requireNonNull(status.get("Uid:")).get(2);
        return new SocketFolder(tmp.resolve("hawser-" + uid, pids.getLast()), Integer.parseUnsignedInt(uid));
    }

    private static SocketFolder elsewhere(long pid) {
        return new SocketFolder(
                Path.of(System.getProperty("java.io.tmpdir"), "hawser-" + System.getProperty("user.name"), "" + pid),
                -1);
    }
}
