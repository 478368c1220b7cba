package dev.hawser.spark;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Node;
import dev.hawser.Options;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.spark.SparkConf;
import org.apache.spark.network.buffer.FileSegmentManagedBuffer;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.netty.SparkTransportConf;
import org.apache.spark.network.shuffle.BlockFetchingListener;
import org.apache.spark.network.shuffle.BlockStoreClient;
import org.apache.spark.network.shuffle.DownloadFileManager;
import org.apache.spark.network.util.TransportConf;
import org.apache.spark.rpc.RpcAddress;
import org.apache.spark.storage.ShuffleBlockBatchId;

/** A server and a client as two executors have them, with a stand-in for Spark's own client. Map {@code n} has one block, in the file {@code n}. */
final class Executors implements AutoCloseable {
    static final TransportConf CONF = SparkTransportConf.fromSparkConf(
            new SparkConf(false).set("spark.shuffle.io.retryWait", "0s"),
            "shuffle",
            1,
            scala.Option.empty(),
            scala.Option.empty());

    /** What a listener has heard of one block. */
    record Heard(String name, Object outcome) {}

    final BlockingQueue<Heard> heard = new LinkedBlockingQueue<>();
    final Directory directory = new Directory(null);
    final Ports ports = new Ports(question -> directory.answer(question, new RpcAddress("executor", 1)));
    final BlockClient client;

    private final Path folder;
    private final String host;

    Executors(Path folder, Node near, String host, Duration patience, boolean demanded) {
        this.folder = folder;
        this.host = host;
        BlockStoreClient spark = new BlockStoreClient() {
            @Override
            public void fetchBlocks(
                    String host,
                    int port,
                    String executor,
                    String[] names,
                    BlockFetchingListener listener,
                    DownloadFileManager files) {
                Arrays.stream(names).forEach(name -> heard.add(new Heard(name, "spark")));
            }

            @Override
            public void close() {}
        };
        client = new BlockClient(
                new Links(near, Options.defaults(), ports, patience, demanded), spark, CONF, new ShuffleMetrics(near));
    }

    static byte[] bytes(int map, int size) {
        byte[] bytes = new byte[size];
        new Random(map).nextBytes(bytes);
        return bytes;
    }

    static String name(int map) {
        return "shuffle_0_" + map + "_0";
    }

    /** Writes the blocks, and returns what a listener should hear of them. */
    List<Heard> write(int... sizes) throws IOException {
        List<Heard> expected = new ArrayList<>();
        for (int map = 0; map < sizes.length; map++) {
            Files.write(folder.resolve("" + map), bytes(map, sizes[map]));
            expected.add(new Heard(name(map), ByteBuffer.wrap(bytes(map, sizes[map]))));
        }
        return expected;
    }

    FileSegmentManagedBuffer find(ShuffleBlockBatchId block) throws IOException {
        Path file = folder.resolve("" + block.mapId());
        return new FileSegmentManagedBuffer(CONF, file.toFile(), 0, Files.size(file));
    }

    /** Makes the node executor {@code far}, and returns its port. */
    int serve(Node far, Consumer<Connection> server) throws HawserException {
        Listener listener = far.listen(host + ":0", Options.defaults());
        listener.onAccept(server);
        ports.publish("far", listener.address().getPort());
        return listener.address().getPort();
    }

    void ask(DownloadFileManager files, String... names) {
        client.fetchBlocks(
                host,
                1,
                "far",
                names,
                new BlockFetchingListener() {
                    @Override
                    public void onBlockFetchSuccess(String name, ManagedBuffer block) {
                        try {
                            heard.add(
                                    new Heard(name, block.size() > 1 << 30 ? block : ByteBuffer.wrap(readAll(block))));
                        } catch (IOException e) {
                            throw new UncheckedIOException(e);
                        }
                    }

                    @Override
                    public void onBlockFetchFailure(String name, Throwable cause) {
                        heard.add(new Heard(name, cause));
                    }
                },
                files);
    }

    List<Heard> fetch(DownloadFileManager files, int maps) throws InterruptedException {
        ask(files, IntStream.range(0, maps).mapToObj(Executors::name).toArray(String[]::new));
        return next(maps);
    }

    List<Heard> next(int count) throws InterruptedException {
        List<Heard> all = new ArrayList<>();
        while (all.size() < count) {
            all.add(Objects.requireNonNull(heard.poll(2, TimeUnit.MINUTES), "nothing was heard"));
        }
        return all;
    }

    @Override
    public void close() {
        client.close();
        assertThat(heard).as("blocks that were heard of twice").isEmpty();
    }

    private static byte[] readAll(ManagedBuffer block) throws IOException {
        try (InputStream in = block.createInputStream()) {
            return in.readAllBytes();
        }
    }
}
