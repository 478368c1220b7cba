package dev.hawser.tests.wire;

import static dev.hawser.tests.support.Jobs.failureOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Node;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.ControlCodec;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** Release 1.0.0 speaks wire version 1. Whichever end dials, the refusal names both versions. */
class Version1Test {
    private static final int WAIT_MS = 60_000;

    /** Where the body of the first frame begins. */
    private static final int START = ControlCodec.MAGIC_LENGTH + ControlCodec.HEADER;

    @Test
    void itsHelloIsRefusedInAFrameThatItCanRead() throws Exception {
        try (Node node = Node.open();
                Socket old = new Socket()) {
            old.connect(node.listen("127.0.0.1:0").address());
            old.setSoTimeout(WAIT_MS);
            old.getOutputStream().write(recorded("hello.bin"));
            byte[] answer = old.getInputStream().readAllBytes();
            Control.Close refusal = (Control.Close) ControlCodec.decode(
                    MemorySegment.ofArray(answer),
                    ControlCodec.MAGIC_LENGTH,
                    answer.length - ControlCodec.MAGIC_LENGTH);
            assertThat(refusal.reason()).contains("one speaks 1 to 1 and the other 2", "upgrade the older one");
            assertThat(startOf(answer, 1)).isEqualTo(startOf(recorded("refusal.bin"), 1));
        }
    }

    @Test
    void itsRefusalOfAHelloThatItCanReadIsUnderstood() throws Exception {
        try (Node node = Node.open();
                ServerSocket port = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            CompletableFuture<Connection> dialled = node.connectAsync("127.0.0.1:" + port.getLocalPort());
            try (Socket old = port.accept()) {
                old.setSoTimeout(WAIT_MS);
                byte[] hello = old.getInputStream().readNBytes(START + 4);
                assertThat(startOf(hello, 0)).isEqualTo(startOf(recorded("hello.bin"), 0));
                assertThat(Arrays.copyOfRange(hello, START, START + 4)).containsExactly(2, 0, 2, 0);
                old.getOutputStream().write(recorded("refusal.bin"));
                assertThat(failureOf(dialled))
                        .isInstanceOf(HawserException.Protocol.class)
                        .hasMessageContainingAll("one speaks 2 to 2 and the other 1", "upgrade the older one");
            }
        }
    }

    /** Returns the magic, the header without its length, and so many bytes of the body. */
    private static byte[] startOf(byte[] bytes, int ofBody) {
        byte[] start = Arrays.copyOf(bytes, START + ofBody);
        int length = ControlCodec.MAGIC_LENGTH + Integer.BYTES;
        Arrays.fill(start, length, length + Integer.BYTES, (byte) 0);
        return start;
    }

    private static byte[] recorded(String name) throws IOException {
        return Files.readAllBytes(Path.of("src/test/wire-1", name));
    }
}
