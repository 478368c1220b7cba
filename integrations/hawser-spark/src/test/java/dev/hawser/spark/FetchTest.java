package dev.hawser.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Node;
import dev.hawser.Options;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.apache.spark.SparkConf;
import org.apache.spark.network.buffer.FileSegmentManagedBuffer;
import org.apache.spark.network.shuffle.DownloadFile;
import org.apache.spark.network.shuffle.DownloadFileManager;
import org.apache.spark.network.shuffle.SimpleDownloadFile;
import org.apache.spark.network.util.TransportConf;
import org.apache.spark.rpc.RpcAddress;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The client against the server, and against faulty ones, on real sockets and shared memory. */
class FetchTest {
    private static final Duration PATIENCE = Duration.ofMinutes(2);

    @TempDir
    Path folder;

    @TempDir
    Path downloads;

    @AutoClose
    private Node near;

    @AutoClose
    private Node far;

    private final DownloadFileManager files = new DownloadFileManager() {
        private final AtomicInteger count = new AtomicInteger();

        @Override
        public DownloadFile createTempFile(TransportConf conf) {
            return new SimpleDownloadFile(
                    downloads.resolve("" + count.incrementAndGet()).toFile(), conf);
        }

        @Override
        public boolean registerTempFileToClean(DownloadFile file) {
            return true;
        }
    };

    private Executors open(String transport, Duration patience, boolean demanded) throws HawserException {
        return open(Options.builder().set("transport", transport).set("memory-limit", "16 MiB"), patience, demanded);
    }

    private Executors open(Options.Builder options, Duration patience, boolean demanded) throws HawserException {
        near = Node.open(options.build());
        far = Node.open(options.set("name", "far").build());
        return new Executors(folder, near, "127.0.0.1", patience, demanded);
    }

    @ParameterizedTest
    @ValueSource(strings = {"tcp", "shm"})
    void blocksOfEverySizeArriveWholeInMemoryAndInFiles(String transport) throws Exception {
        try (Executors both = open(transport, Duration.ZERO, false)) {
            both.serve(far, new BlockServer(both::find)::serve);
            int[] sizes = IntStream.concat(
                            IntStream.of(0, 1, 4 << 20, 5, 100_000, 0, (8 << 20) + 1),
                            IntStream.concat(
                                    IntStream.range(-40, 4).map(n -> BlockServer.CHUNK + n),
                                    new Random(1).ints(600, 0, 9000)))
                    .toArray();
            List<Executors.Heard> expected = both.write(sizes);
            assertThat(both.fetch(null, sizes.length)).containsExactlyInAnyOrderElementsOf(expected);
            assertThat(near.count(Counter.MESSAGES_RECEIVED))
                    .as("small blocks share messages")
                    .isLessThan(sizes.length);
            assertThat(both.fetch(files, 60)).isEqualTo(expected.subList(0, 60));
            assertThat(near.count(transport.equals("tcp") ? Counter.TCP_BYTES_RECEIVED : Counter.SHM_BYTES_RECEIVED))
                    .isGreaterThan(24 << 20);
        }
    }

    /** The loop begins each answer. It has to wait for room, and gives up at the block that is small, evicted or gone. */
    @ParameterizedTest
    @ValueSource(strings = {"nothing", "small", "evicted", "gone"})
    void aLongRunOfLargeBlocksArrivesWhateverInterruptsIt(String what) throws Exception {
        try (Executors both = open("tcp", PATIENCE, false)) {
            BlockServer server = new BlockServer(block -> new FileSegmentManagedBuffer(
                    Executors.CONF, folder.resolve("" + block.mapId()).toFile(), 0, sizeOf(block.mapId(), what)));
            LoopSends loop = new LoopSends();
            both.serve(far, connection -> server.serve(loop.watch(connection)));
            List<Executors.Heard> expected = both.write(
                    IntStream.range(0, 100).map(map -> sizeOf(map, what)).toArray());
            Path odd = folder.resolve("70");
            if (what.equals("gone")) {
                Files.delete(odd);
                expected.set(70, toSpark(70));
            } else if (what.equals("evicted")) {
                Process evict = new ProcessBuilder(
                                "dd", "if=/dev/null", "of=" + odd, "oflag=nocache", "conv=notrunc,fdatasync", "count=0")
                        .start();
                assertThat(evict.waitFor()).isZero();
            }
            assertThat(both.fetch(null, 100)).containsExactlyInAnyOrderElementsOf(expected);
            // Some file systems cannot read without waiting, and then the thread sends everything.
            if (Files.getFileStore(folder).type().matches("ext4|xfs|btrfs")) {
                assertThat(loop.files()).contains(folder.resolve("0"));
            }
        }
    }

    private static int sizeOf(long map, String what) {
        return map == 70 && what.equals("small") ? 10 : 300_000 + (int) map;
    }

    @Test
    @Tag("slow")
    void aBlockOfOverTwoGibibytesGoesToAFile() throws Exception {
        long size = (2L << 30) + 12_345;
        try (Executors both = open("shm", PATIENCE, false);
                RandomAccessFile sparse =
                        new RandomAccessFile(folder.resolve("0").toFile(), "rw")) {
            sparse.seek(size - 1000);
            sparse.write(Executors.bytes(0, 1000));
            both.serve(far, new BlockServer(both::find)::serve);
            FileSegmentManagedBuffer block =
                    (FileSegmentManagedBuffer) both.fetch(files, 1).getFirst().outcome();
            assertThat(Files.mismatch(block.getFile().toPath(), folder.resolve("0")))
                    .isEqualTo(-1);
            assertThat(both.fetch(null, 1)).as("and never to memory").containsExactly(toSpark(0));
        }
    }

    @Test
    void whatTheServerLacksOrCannotServeGoesToSpark() throws Exception {
        try (Executors both = open("shm", PATIENCE, false)) {
            both.serve(
                    far,
                    new BlockServer(block -> block.mapId() == 2
                            ? new FileSegmentManagedBuffer(
                                    Executors.CONF, folder.resolve("2").toFile(), 0, 2_000_000)
                            : both.find(block))::serve);
            List<Executors.Heard> all = both.write(10, 10, 1_000_000, 10);
            Files.delete(folder.resolve("1"));
            assertThat(both.fetch(null, 4)).containsExactly(all.get(0), all.get(3), toSpark(1), toSpark(2));
            assertThat(both.fetch(files, 2)).containsExactly(all.get(0), toSpark(1));
            assertThat(downloads.toFile().list()).hasSize(1);
            both.ask(null, "shuffleChunk_0_0_0_0");
            assertThat(both.next(1).getFirst().outcome()).isEqualTo("spark");
        }
    }

    @Test
    void soDoAnEndedExecutorsBlocksEvenIfHawserIsDemanded() throws Exception {
        try (Executors both = open("shm", PATIENCE, true)) {
            both.serve(far, new BlockServer(both::find)::serve);
            assertThat(both.write(10)).isEqualTo(both.fetch(null, 1));
            both.directory.onDisconnected(new RpcAddress("executor", 1));
            far.close();
            assertThat(both.fetch(null, 1)).containsExactly(toSpark(0));
        }
    }

    @Test
    void butThenALiveOnesNeverDo() throws Exception {
        try (Executors both = open("tcp", PATIENCE, true)) {
            both.serve(far, connection -> connection.onMessage(_ -> connection.abort()));
            assertThat(both.fetch(null, 1).getFirst().outcome()).isInstanceOf(IOException.class);
        }
    }

    @Test
    void andOnlyWhatIsMissingIsAskedForAgain() throws Exception {
        try (Executors both = open("tcp", PATIENCE, true)) {
            List<Executors.Heard> all = both.write(10, 20, 30);
            AtomicInteger lookups = new AtomicInteger();
            both.serve(far, new BlockServer(block -> {
                if (lookups.incrementAndGet() == 2) {
                    throw new IOException("for a moment");
                }
                return both.find(block);
            })::serve);
            assertThat(both.fetch(null, 3)).containsExactly(all.get(0), all.get(2), all.get(1));
        }
    }

    @Test
    void anExecutorThatHasTakenOverAPortIsNotAsked() throws Exception {
        try (Executors both = open("tcp", PATIENCE, false)) {
            var _ = both.write(10);
            both.serve(near, new BlockServer(both::find)::serve);
            assertThat(both.fetch(null, 1)).containsExactly(toSpark(0));
        }
    }

    @Test
    void aServerThatNeverAnswersIsGivenUp() throws Exception {
        try (Executors both = open("tcp", Duration.ofMillis(300), false)) {
            both.serve(far, connection -> connection.onMessage(_ -> {}));
            assertThat(both.fetch(null, 1)).containsExactly(toSpark(0));
        }
    }

    @ParameterizedTest
    @CsvSource({"1, 10, 11", "1, -2, 0", "1, 10, -1", "1, 1000, 1000", "7, 10, 10"})
    void aFaultyAnswerDeliversNothing(int id, long size, int length) throws Exception {
        try (Executors both = open("tcp", PATIENCE, false)) {
            byte[] chunk = ByteBuffer.allocate(40)
                    .order(ByteOrder.LITTLE_ENDIAN)
                    .putInt(id)
                    .putLong(size)
                    .putInt(length)
                    .array();
            both.serve(far, connection -> connection.onMessage(_ -> connection.send(chunk)));
            assertThat(both.fetch(null, 1)).containsExactly(toSpark(0));
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void aBlockInNeedlessPiecesIsNotTaken(int first) throws Exception {
        try (Executors both = open("tcp", PATIENCE, false)) {
            ByteBuffer chunk = ByteBuffer.allocate(38).order(ByteOrder.LITTLE_ENDIAN);
            chunk.putInt(1).putLong(10).putInt(first).put(new byte[first]);
            chunk.putLong(10).putInt(10 - first);
            both.serve(far, connection -> connection.onMessage(_ -> connection.send(chunk.array())));
            assertThat(both.fetch(null, 1)).containsExactly(toSpark(0));
        }
    }

    @Test
    void aBlockThatChangesItsSizeDuringADownloadIsNotTaken() throws Exception {
        try (Executors both = open("tcp", PATIENCE, false)) {
            var _ = both.write(6 << 20);
            AtomicInteger size = new AtomicInteger(6 << 20);
            both.serve(
                    far,
                    new BlockServer(_ -> new FileSegmentManagedBuffer(
                            Executors.CONF, folder.resolve("0").toFile(), 0, size.getAndDecrement()))::serve);
            assertThat(both.fetch(files, 1)).containsExactly(toSpark(0));
            assertThat(downloads.toFile().list()).isEmpty();
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 16, 36, 37, 16 + 20 * 257})
    void aFaultyRequestEndsOnlyItsConnection(int size) throws Exception {
        try (Executors both = open("tcp", PATIENCE, false)) {
            Connection faulty = near.connect("127.0.0.1:" + both.serve(far, new BlockServer(both::find)::serve));
            faulty.send(new byte[size]);
            assertThatThrownBy(() -> faulty.receive(PATIENCE)).isInstanceOf(HawserException.Lost.class);
            assertThat(both.write(10)).isEqualTo(both.fetch(null, 1));
        }
    }

    /** With the plugin's defaults, the peers' send queues together are several times the memory-limit. */
    @ParameterizedTest
    @CsvSource({"tcp, 16, 8", "tcp, 128, 40", "shm, 128, 40"})
    void peersThatDoNotReadHoldUpNoOther(String transport, int limitMib, int peers) throws Exception {
        Options.Builder options = Options.builder().set("transport", transport);
        Settings.defaults(new SparkConf(false)).forEach((option, value) -> options.set(option.name(), value));
        try (Executors both = open(options.set("memory-limit", limitMib + " MiB"), PATIENCE, false);
                Node stuck = Node.open(Options.builder()
                        .set("transport", transport)
                        .set("memory-limit", "16 MiB")
                        .build())) {
            List<Executors.Heard> expected = both.write(8 << 20);
            String address = "127.0.0.1:" + both.serve(far, new BlockServer(both::find)::serve);
            List<Connection> idle = new ArrayList<>();
            while (idle.size() < peers) {
                idle.add(stuck.connect(address));
                for (int id = 0; id < 100; id++) {
                    idle.getLast()
                            .send(new Request(id, 0, Integer.MAX_VALUE, List.of(Request.blockNamed(Executors.name(0))))
                                    .toBytes());
                }
            }
            for (long startNs = System.nanoTime(); far.count(Counter.MEMORY_STALLS) == 0; Thread.sleep(10)) {
                assertThat(System.nanoTime() - startNs)
                        .as("the wait for a full server")
                        .isLessThan(PATIENCE.toNanos());
            }
            for (int i = 0; i < 10; i++) {
                assertThat(both.fetch(null, 1)).isEqualTo(expected);
            }
            assertThat(far.memoryInUse()).isLessThan((limitMib + 4L) << 20);
            idle.forEach(Connection::abort);
        }
    }

    private static Executors.Heard toSpark(int map) {
        return new Executors.Heard(Executors.name(map), "spark");
    }
}
