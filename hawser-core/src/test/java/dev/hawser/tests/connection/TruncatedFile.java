package dev.hawser.tests.connection;

import static dev.hawser.tests.connection.Pair.PATIENCE;
import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.Access;
import dev.hawser.HawserException;
import dev.hawser.Region;
import dev.hawser.RemoteKey;
import dev.hawser.tests.support.Medium;
import java.lang.foreign.Arena;
import java.nio.channels.FileChannel;
import java.nio.file.Files;

/** The four transfers that touch a server's mapped file: the client reads and writes it, and the server uses it locally. */
final class TruncatedFile {
    private final Pair pair;
    private final Region mapped;
    private final Region plain;
    private final RemoteKey mappedKey;
    private final RemoteKey plainKey;

    TruncatedFile(Pair pair, FileChannel file, int size) throws Exception {
        this.pair = pair;
        mapped = pair.serverNode.register(file.map(FileChannel.MapMode.READ_WRITE, 0, size, Arena.ofAuto()));
        plain = pair.clientNode.allocate(size);
        mappedKey =
                RemoteMemorySuite.lend(pair, pair.serverNode.grant(RemoteMemorySuite.LONG), mapped, Access.READ_WRITE);
        plainKey = pair.clientNode
                .grant(RemoteMemorySuite.LONG)
                .expose(pair.client, plain, Access.READ_WRITE)
                .key();
    }

    /** Truncates the file once the JIT has compiled the copies, so that the JVM raises their faults late. */
    static void main(String[] arguments) throws Exception {
        try (Pair pair = new Pair(Medium.TCP);
                FileChannel file =
                        FileChannel.open(Files.createTempFile("hawser", null), READ, WRITE, DELETE_ON_CLOSE)) {
            TruncatedFile subject = new TruncatedFile(pair, file, 4096);
            // One form only: with all four, the compiler inlines too little to delay the fault.
            for (int i = 0; i < 20_000; i++) {
                subject.transfer(0);
            }
            file.truncate(0);
            subject.assertEachTransferFails();
            IO.println("each transfer failed");
        }
    }

    void assertEachTransferFails() throws Exception {
        plain.segment().fill((byte) 5);
        for (int i = 0; i < 4; i++) {
            int form = i;
            assertThatThrownBy(() -> transfer(form))
                    .isInstanceOf(form < 2 ? HawserException.Closed.class : HawserException.Denied.class)
                    .hasMessageContaining("truncated");
            assertThat(RemoteMemorySuite.bytesOf(plain)).containsOnly(5);
            Pair.exchange(pair.client, pair.server);
        }
        Region sound = pair.serverNode.allocate(plain.size());
        pair.server.read(plainKey, 0, sound, PATIENCE);
        RemoteMemorySuite.assertSame(sound, plain);
        mapped.close();
    }

    private void transfer(int form) throws Exception {
        switch (form) {
            case 0 -> pair.server.read(plainKey, 0, mapped, PATIENCE);
            case 1 -> pair.server.write(plainKey, 0, mapped, PATIENCE);
            case 2 -> pair.client.read(mappedKey, 0, plain, PATIENCE);
            default -> pair.client.write(mappedKey, 0, plain, PATIENCE);
        }
    }
}
