package dev.hawser.tests.connection;

import static dev.hawser.tests.connection.Pair.PATIENCE;
import static dev.hawser.tests.support.Jobs.failureOf;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.MessageHandler;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.node.ExternalOptions;
import dev.hawser.internal.wire.Frames;
import dev.hawser.tests.support.Ledger;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Noise;
import dev.hawser.tests.support.Rig;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Large messages on a socket, and handlers that supply the memory for them. */
class TcpSpansTest {
    /** The portable fabric copies a range into the send queue at once, and keeps no file open. */
    private static final boolean FILES_STAY_OPEN =
            ExternalOptions.under(Options.defaults()).get(Option.NATIVE);

    private static final class Supplier implements MessageHandler {
        private final IntFunction<MemorySegment> memory;
        private final BlockingQueue<MemorySegment> filled = new LinkedBlockingQueue<>();
        private MemorySegment lent = MemorySegment.NULL;

        Supplier(IntFunction<MemorySegment> memory) {
            this.memory = memory;
        }

        @Override
        public MemorySegment bufferFor(int size) {
            lent = memory.apply(size);
            return lent;
        }

        @Override
        public void onMessage(Message message) {
            filled.add(lent.asSlice(0, message.size()));
        }
    }

    @Test
    void aLargeMessageArrivesInTheHandlersMemoryAndNothingBeyondItIsTouched() throws Exception {
        try (Pair pair = new Pair(Medium.TCP)) {
            MemorySegment memory = Arena.ofAuto().allocate(4 << 20);
            Supplier handler = new Supplier(_ -> memory.fill((byte) 7));
            pair.server.onMessage(handler);
            for (int size : new int[] {300_001, Frames.MAX_SPAN - 8, Frames.MAX_SPAN - 7, (3 << 20) + 3}) {
                byte[] bytes = Noise.bytes(size, size);
                pair.client.send(bytes);
                MemorySegment arrived = handler.filled.poll(PATIENCE.toSeconds(), TimeUnit.SECONDS);
                assertThat(arrived.toArray(JAVA_BYTE)).isEqualTo(bytes);
                assertThat(memory.asSlice(size, 64).toArray(JAVA_BYTE)).containsOnly(7);
            }
            Medium.TCP.assertCarried(pair.client);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"too small", "read-only", "closed", "throws"})
    void badMemoryEndsOnlyItsConnection(String fault) throws Exception {
        try (Pair pair = new Pair(Medium.TCP)) {
            pair.server.onMessage(new Supplier(size -> switch (fault) {
                case "too small" -> Arena.ofAuto().allocate(size - 1);
                case "read-only" -> Arena.ofAuto().allocate(size).asReadOnly();
                case "closed" -> {
                    try (Arena arena = Arena.ofShared()) {
                        yield arena.allocate(size);
                    }
                }
                default -> throw new IllegalStateException("no memory today");
            }));
            pair.client.send(new byte[1 << 20]);
            assertThat(failureOf(pair.server.closed())).isInstanceOf(HawserException.class);
            Pair.exchange(pair.clientNode.connect(Pair.address(pair.listener)), pair.listener.accept(PATIENCE));
        }
    }

    /** The reader's window holds the second message back, so only the kernel can have read it. */
    @Test
    void aFileIsReadWhenItsTurnComesAndEndsTheConnectionIfItHasShrunk(@TempDir Path folder) throws Exception {
        Path file = Files.write(folder.resolve("file"), new byte[1 << 20]);
        try (Pair pair = narrowPair()) {
            var _ = pair.client.sendFileInPlace(MemorySegment.NULL, file, 0, 100_000);
            CompletableFuture<Void> sent = pair.client.sendFileInPlace(MemorySegment.NULL, file, 0, 1 << 20);
            assertThat(Ledger.kinds(pair.clientNode).contains("file")).isEqualTo(FILES_STAY_OPEN);
            try (FileChannel channel = FileChannel.open(file, StandardOpenOption.WRITE)) {
                channel.truncate(500_000);
            }
            assertThat(Pair.next(pair.server)).hasSize(100_000);
            if (FILES_STAY_OPEN) {
                assertThat(failureOf(sent)).hasMessageContaining(file + " has become shorter");
                assertThat(failureOf(pair.server.inputEnded())).isInstanceOf(HawserException.Lost.class);
            } else {
                assertThat(Pair.next(pair.server)).hasSize(1 << 20);
            }
        }
    }

    @Test
    void aPeerThatDoesNotReadTakesOnlySoManyDescriptors(@TempDir Path folder) throws Exception {
        byte[] bytes = Noise.bytes(70_000, 1);
        Path file = Files.write(folder.resolve("file"), bytes);
        try (Pair pair = narrowPair()) {
            for (int i = 0; i < 400; i++) {
                var _ = pair.client.sendFileInPlace(MemorySegment.NULL, file, 0, bytes.length);
            }
            assertThat(Ledger.kinds(pair.clientNode))
                    .filteredOn("file"::equals)
                    .hasSizeBetween(FILES_STAY_OPEN ? 200 : 0, FILES_STAY_OPEN ? 256 : 0);
            for (int i = 0; i < 400; i++) {
                assertThat(Pair.next(pair.server)).isEqualTo(bytes);
            }
            Rig.await("the files to close", () -> !Ledger.kinds(pair.clientNode).contains("file"));
        }
    }

    @Test
    void theTryFormTakesOnlyWhatNeedsNoWaiting(@TempDir Path folder) throws Exception {
        byte[] bytes = Noise.bytes(1 << 20, 1);
        Path file = Files.write(folder.resolve("file"), bytes);
        MemorySegment none = MemorySegment.NULL;
        try (Pair pair = new Pair(
                Medium.TCP, Medium.TCP.options().set(Option.WINDOW, 1024).build())) {
            assertThat(pair.client.trySendFileInPlace(none, folder.resolve("none"), 0, bytes.length))
                    .isFalse();
            assertThat(pair.client.trySendFileInPlace(none, file, 1, bytes.length))
                    .isFalse();
            assertThat(pair.client.trySendFileInPlace(none, file, 0, 100)).isFalse();
            int sent = 0;
            while (pair.client.trySendFileInPlace(none, file, 0, bytes.length)) {
                sent++;
            }
            // Some file systems cannot read without waiting, and then nothing is taken.
            if (FILES_STAY_OPEN && Files.getFileStore(file).type().matches("ext4|xfs|btrfs")) {
                assertThat(sent).as("the mebibytes that fill the send queue").isBetween(8, 9);
            }
            for (int i = 0; i < sent; i++) {
                assertThat(Pair.next(pair.server)).isEqualTo(bytes);
            }
            Pair.exchange(pair.client, pair.server);
            Rig.await("the files to close", () -> !Ledger.kinds(pair.clientNode).contains("file"));
        }
    }

    private static Pair narrowPair() throws Exception {
        return new Pair(
                Medium.TCP,
                Medium.TCP
                        .options()
                        .set(Option.WINDOW, 1024)
                        .set(Option.SEND_QUEUE, 64 << 20)
                        .build());
    }
}
