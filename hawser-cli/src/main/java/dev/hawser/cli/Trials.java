package dev.hawser.cli;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.Region;
import dev.hawser.RemoteKey;
import dev.hawser.Transfer;
import dev.hawser.internal.text.Units;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;

/** What {@link Qualify} tries on one connection to {@code hawser serve}. Every byte is checked. Each method returns what it has shown. */
final class Trials {
    private static final int MIB = 1 << 20;

    /** Both sides of each size at which a message takes another way: inline, tiny, small and large receives, and one or more chunks. */
    private static final int[] SIZES = {
        0, 1, 16, 17, 64, 96, 97, 440, 441, 4280, 4281, 65_536, 65_720, 65_721, MIB, MIB + 4097, 16 * MIB + 3
    };

    /** Enough messages for the receives to have grown to their size. */
    private static final int WARM_REPEATS = 40;

    /** More than a memory window has keys. */
    private static final int MOST_REVOCATIONS = 300;

    private static final int WRITES_AT_ONCE = 8;

    private final Session session;
    private final Connection connection;
    private final Duration timeout;
    private final SplittableRandom random = new SplittableRandom(1);

    Trials(Session session, Duration timeout) {
        this.session = session;
        this.connection = session.connection();
        this.timeout = timeout;
    }

    String echo() throws IOException, InterruptedException {
        var _ = new Echoes(connection, timeout).roundTrip(new Payload(10_000, Payload.EVERY), 0);
        return "connected, and a message went there and back";
    }

    String everySize() throws IOException, InterruptedException {
        Echoes echoes = new Echoes(connection, timeout);
        long sequence = 0;
        int largest = 0;
        for (int size : SIZES) {
            for (int i = size < MIB ? WARM_REPEATS : 2; i > 0 && size <= connection.maxMessageSize(); i--) {
                try {
                    var _ = echoes.roundTrip(new Payload(size, Payload.EVERY), sequence++);
                } catch (IOException e) {
                    throw new IOException("at " + size + " bytes, " + e.getMessage(), e);
                }
                largest = size;
            }
        }
        return sequence + " echoes of 0 B to " + Units.size(largest);
    }

    String inPlace() throws IOException, InterruptedException {
        try (Region from = noise(3 * MIB);
                Region into = noise(3 * MIB)) {
            echo(from, into);
        }
        return "a message in two parts went from a region, and came back into one";
    }

    String readAndWrite() throws IOException, InterruptedException {
        try (Region from = noise(3 * MIB);
                Region into = noise(3 * MIB)) {
            writeAndRead(borrow(from), from, into);
        }
        if (connection.count(Counter.RDMA_BYTES_WRITTEN) == 0) {
            throw new IOException("the device wrote nothing, so the server's loop copied it all; --verbose shows why");
        }
        return "written and read back" + copies() + "; the server lends "
                + Control.describe(connection, timeout).getLast();
    }

    String revokeUnderWrites(Duration length) throws IOException, InterruptedException {
        long endNs = System.nanoTime() + length.toNanos();
        int rounds = 0;
        try (Region from = noise(64 * 1024)) {
            do {
                RemoteKey key = borrow(from);
                connection.write(key, 0, from, timeout);
                List<CompletableFuture<Void>> writes = new ArrayList<>();
                while (writes.size() < WRITES_AT_ONCE) {
                    writes.add(connection.transferAsync(List.of(Transfer.write(key, 0, from)), timeout));
                }
                var _ = Control.ask(connection, Control.REVOKE, 0, timeout);
                if (!isDenied(connection.transferAsync(List.of(Transfer.write(key, 0, from)), timeout))) {
                    throw new IOException("a write succeeded after its key had been revoked");
                }
                for (CompletableFuture<Void> write : writes) {
                    var _ = isDenied(write);
                }
                var _ = Control.ask(connection, Control.RETURN, 0, timeout);
            } while (++rounds < MOST_REVOCATIONS && System.nanoTime() - endNs < 0);
        }
        return rounds + " keys were revoked under writes, and nothing landed afterwards";
    }

    String mappedFile() throws IOException, InterruptedException {
        int size = 2 * MIB;
        try (FileChannel file = FileChannel.open(
                        Files.createTempFile("hawser-qualify", ""),
                        StandardOpenOption.READ,
                        StandardOpenOption.WRITE,
                        StandardOpenOption.DELETE_ON_CLOSE);
                Arena arena = Arena.ofShared()) {
            fillWithNoise(file.map(FileChannel.MapMode.READ_WRITE, 0, size, arena));
            try (Region from = session.node().register(file.map(FileChannel.MapMode.READ_ONLY, 0, size, arena));
                    Region into =
                            session.node().register(file.map(FileChannel.MapMode.READ_WRITE, size, size, arena))) {
                echo(from, into);
                into.segment().fill((byte) 0);
                writeAndRead(borrow(from), from, into);
            }
        }
        return "sent and written from a read-only mapping, and received and read into a writable one" + copies();
    }

    String everyRail(int rails) throws IOException, InterruptedException {
        for (long endNs = System.nanoTime() + timeout.toNanos(); railsUp() < rails; Thread.sleep(10)) {
            if (System.nanoTime() - endNs >= 0) {
                throw new IOException(
                        "only " + railsUp() + " of " + rails + " rails came up; the server needs as many addresses");
            }
        }
        try (Region from = noise(rails * 2 * MIB);
                Region into = noise(rails * 2 * MIB)) {
            echo(from, into);
            RemoteKey key = borrow(from);
            for (int i = 0; i < 3; i++) {
                into.segment().fill((byte) 0);
                writeAndRead(key, from, into);
            }
        }
        return "messages, reads and writes on " + connection.transport().detail();
    }

    private int railsUp() {
        return connection.transport().detail().split(" and ", -1).length;
    }

    private void echo(Region from, Region into) throws IOException, InterruptedException {
        CompletableFuture<?> arrived = connection.receiveAsync(into, timeout).thenAccept(Message::close);
        Futures.await(connection.sendInPlace(from.slice(0, 100), from.slice(100, from.size() - 100)));
        Futures.await(arrived);
        compare(from, into, "a message");
    }

    private void writeAndRead(RemoteKey key, Region from, Region into) throws IOException, InterruptedException {
        connection.write(key, 0, from, timeout);
        connection.read(key, 0, into, timeout);
        compare(from, into, "what was written");
    }

    private static void compare(Region from, Region into, String what) throws IOException {
        long at = from.segment().mismatch(into.segment());
        if (at >= 0) {
            throw new IOException(what + " came back different, from byte " + at + " of " + from.size());
        }
    }

    private static boolean isDenied(CompletableFuture<Void> transfer) throws IOException, InterruptedException {
        try {
            Futures.await(transfer);
            return false;
        } catch (HawserException.Denied _) {
            return true;
        }
    }

    private String copies() {
        long copied = connection.count(Counter.REMOTE_BYTES_COPIED);
        return copied == 0 ? "" : ", with " + Units.size(copied) + " copied by the loops";
    }

    private RemoteKey borrow(Region asLargeAs) throws IOException, InterruptedException {
        return Control.borrow(connection, (int) asLargeAs.size(), timeout);
    }

    private Region noise(int bytes) throws HawserException {
        Region region = session.node().allocate(bytes);
        fillWithNoise(region.segment());
        return region;
    }

    private void fillWithNoise(MemorySegment memory) {
        byte[] bytes = new byte[(int) memory.byteSize()];
        random.nextBytes(bytes);
        memory.copyFrom(MemorySegment.ofArray(bytes));
    }
}
