package dev.hawser.spark;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.buffer.NettyManagedBuffer;
import org.apache.spark.network.shuffle.BlockFetchingListener;
import org.apache.spark.network.shuffle.BlockStoreClient;
import org.apache.spark.network.shuffle.DownloadFileManager;
import org.apache.spark.network.shuffle.MergedBlocksMetaListener;
import org.apache.spark.network.shuffle.RetryingBlockTransferor;
import org.apache.spark.network.shuffle.checksum.Cause;
import org.apache.spark.network.util.TransportConf;
import org.apache.spark.storage.ShuffleBlockBatchId;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What Spark's reader fetches with. It tries Hawser, and gives the blocks that did not come to Spark's own client, whose retries and errors the scheduler knows. */
final class BlockClient extends BlockStoreClient {
    private static final Logger LOG = LoggerFactory.getLogger(BlockClient.class);

    private final Links links;
    private final BlockStoreClient spark;
    private final TransportConf conf;
    private final ShuffleMetrics metrics;

    BlockClient(Links links, BlockStoreClient spark, TransportConf conf, ShuffleMetrics metrics) {
        this.links = links;
        this.spark = spark;
        this.conf = conf;
        this.metrics = metrics;
    }

    @Override
    public void fetchBlocks(
            String host,
            int port,
            String executor,
            String[] names,
            BlockFetchingListener listener,
            @Nullable DownloadFileManager files) {
        if (links.areDemanded()) {
            new RetryingBlockTransferor(
                            conf,
                            (some, told) ->
                                    new Order(host, port, executor, some, (BlockFetchingListener) told, files).start(),
                            names,
                            listener)
                    .start();
        } else {
            new Order(host, port, executor, names, listener, files).start();
        }
    }

    @Override
    public Cause diagnoseCorruption(
            String host,
            int port,
            String executor,
            int shuffle,
            long map,
            int reduce,
            long checksum,
            String algorithm) {
        return spark.diagnoseCorruption(host, port, executor, shuffle, map, reduce, checksum, algorithm);
    }

    @Override
    public void getMergedBlockMeta(
            String host, int port, int shuffle, int merge, int reduce, MergedBlocksMetaListener listener) {
        spark.getMergedBlockMeta(host, port, shuffle, merge, reduce, listener);
    }

    @Override
    public void close() {
        links.close();
    }

    /** One call of {@link #fetchBlocks}. The listener hears of each block once, whatever is thrown. */
    private final class Order {
        private final String host;
        private final int port;
        private final String executor;
        private final String[] names;
        private final BlockFetchingListener listener;
        private final @Nullable DownloadFileManager files;

        /** Read only after the fetches that write it have ended. */
        private final boolean[] delivered;

        Order(
                String host,
                int port,
                String executor,
                String[] names,
                BlockFetchingListener listener,
                @Nullable DownloadFileManager files) {
            this.host = host;
            this.port = port;
            this.executor = executor;
            this.names = names;
            this.listener = listener;
            this.files = files;
            delivered = new boolean[names.length];
        }

        void start() {
            Thread.ofVirtual().name("hawser-shuffle-fetch").start(this::run);
        }

        private void run() {
            Throwable trouble;
            try {
                trouble = overHawser().orElse(null);
            } catch (Throwable e) {
                trouble = e;
            }
            String[] left = IntStream.range(0, names.length)
                    .filter(i -> !delivered[i])
                    .mapToObj(i -> names[i])
                    .toArray(String[]::new);
            if (left.length == 0) {
                return;
            }
            if (trouble != null && links.areDemanded()) {
                fail(left, trouble);
                return;
            }
            LOG.debug("{} blocks of executor {} take Spark's own transport", left.length, executor, trouble);
            metrics.blocksLeftToSpark.inc(left.length);
            try {
                spark.fetchBlocks(host, port, executor, left, listener, files);
            } catch (Throwable e) {
                fail(left, e);
            }
        }

        /** Returns what went wrong. Blocks that are not Hawser's to serve are left without a reason. */
        private Optional<Throwable> overHawser() throws IOException, InterruptedException {
            List<ShuffleBlockBatchId> blocks = new ArrayList<>();
            for (String name : names) {
                ShuffleBlockBatchId block = Request.blockNamed(name);
                if (block == null) {
                    return Optional.empty();
                }
                blocks.add(block);
            }
            Link link = links.to(host, executor);
            if (link == null) {
                return Optional.empty();
            }
            if (files == null) {
                return toMemory(link, blocks);
            }
            for (int i = 0; i < blocks.size(); i++) {
                int block = i;
                new Download(link, blocks.get(i)).toFile(files, conf, written -> deliver(block, written));
            }
            return Optional.empty();
        }

        private Optional<Throwable> toMemory(Link link, List<ShuffleBlockBatchId> blocks) {
            List<CompletableFuture<Optional<Throwable>>> requests = new ArrayList<>();
            for (int i = 0; i < blocks.size(); i += Request.MAX_BLOCKS) {
                int first = i;
                requests.add(link.fetch(
                        blocks.subList(i, Math.min(blocks.size(), i + Request.MAX_BLOCKS)),
                        0,
                        Integer.MAX_VALUE,
                        (block, bytes, size) -> {
                            // Spark asks for a block of over 2 GiB in memory only if it has misjudged the size.
                            if (bytes.readableBytes() == size) {
                                deliver(first + block, new NettyManagedBuffer(bytes));
                            }
                        }));
            }
            return requests.stream()
                    .map(CompletableFuture::join)
                    .reduce(Optional.empty(), (one, other) -> one.or(() -> other));
        }

        private void deliver(int block, ManagedBuffer bytes) {
            delivered[block] = true;
            metrics.blocksFetched.inc();
            listener.onBlockFetchSuccess(names[block], bytes);
        }

        private void fail(String[] left, Throwable cause) {
            for (String name : left) {
                listener.onBlockFetchFailure(name, cause);
            }
        }
    }
}
