package dev.hawser.tests.connection;

import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Connection;
import dev.hawser.Option;
import dev.hawser.SendBuffer;
import dev.hawser.tests.support.ChildJvm;
import dev.hawser.tests.support.Medium;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Sends from a mapped file that has lost its pages, once the JIT has compiled the copy and so raises the fault late. */
@Tag("slow")
class TcpTruncatedFileTest {
    private static final int SIZE = 4096;
    private static final int FORMS = 4;

    @Test
    void nothingOfAFailedCopyIsSent() {
        assertThat(ChildJvm.run("", "-Xbatch -XX:-TieredCompilation -XX:CompileThreshold=2000", Child.class, ""))
                .endsWith(FORMS + " sends failed, and the next message has 1 bytes");
    }

    static final class Child {
        private Child() {}

        static void main(String[] arguments) throws Exception {
            try (Pair pair = new Pair(
                            Medium.TCP,
                            Medium.TCP.options().set(Option.CHECKED, false).build());
                    FileChannel file =
                            FileChannel.open(Files.createTempFile("hawser", null), READ, WRITE, DELETE_ON_CLOSE)) {
                MemorySegment mapped = file.map(FileChannel.MapMode.READ_WRITE, 0, SIZE, Arena.ofAuto());
                for (int i = 0; i < 20_000; i++) {
                    send(pair.client, mapped, i % FORMS);
                    pair.server.receive().close();
                }
                file.truncate(0);
                int failed = 0;
                for (int form = 0; form < FORMS; form++) {
                    try {
                        send(pair.client, mapped, form);
                    } catch (InternalError _) {
                        failed++;
                    }
                }
                pair.client.send(new byte[1]);
                IO.println(
                        failed + " sends failed, and the next message has " + Pair.next(pair.server).length + " bytes");
            }
        }

        private static void send(Connection to, MemorySegment bytes, int form) throws Exception {
            switch (form) {
                case 0 -> to.send(bytes);
                case 1 -> to.send(bytes.asSlice(0, 8), bytes.asSlice(8));
                default -> {
                    try (SendBuffer buffer = to.acquire(SIZE)) {
                        if (form == 2) {
                            buffer.put(0, bytes, 0, SIZE);
                        } else {
                            buffer.segment().copyFrom(bytes);
                        }
                        buffer.send(SIZE);
                    }
                }
            }
        }
    }
}
