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
        Thread.ofVirtual()
                .name("hawser-shuffle-fetch")
                .start(new Order(host, port, executor, names, listener, files)::run);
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

        void run() {
            try {
                Optional<Throwable> trouble = attempt();
                for (int retries = 0;
                        links.areDemanded() && trouble.isPresent() && links.mayReach(executor);
                        retries++) {
                    if (retries >= conf.maxIORetries() || !(trouble.get() instanceof IOException)) {
                        fail(left(), trouble.get());
                        return;
                    }
                    Thread.sleep(conf.ioRetryWaitTimeMs());
                    trouble = attempt();
                }
                List<Integer> left = left();
                if (!left.isEmpty()) {
                    LOG.debug(
                            "{} blocks of executor {} take Spark's own transport",
                            left.size(),
                            executor,
                            trouble.orElse(null));
                    metrics.blocksLeftToSpark.inc(left.size());
                    spark.fetchBlocks(
                            host,
                            port,
                            executor,
                            left.stream().map(i -> names[i]).toArray(String[]::new),
                            listener,
                            files);
                }
            } catch (Throwable e) {
                fail(left(), e);
            }
        }

        private List<Integer> left() {
            return IntStream.range(0, names.length)
                    .filter(i -> !delivered[i])
                    .boxed()
                    .toList();
        }

        /** Returns what went wrong, once no fetch is open. Blocks that are not Hawser's to serve are left without a reason. */
        private Optional<Throwable> attempt() throws InterruptedException {
            List<Integer> wanted = left();
            List<ShuffleBlockBatchId> blocks = new ArrayList<>();
            for (int i : wanted) {
                ShuffleBlockBatchId block = Request.blockNamed(names[i]);
                if (block == null) {
                    return Optional.empty();
                }
                blocks.add(block);
            }
            try {
                Link link = links.to(host, executor);
                if (link != null && files == null) {
                    return toMemory(link, blocks, wanted);
                }
                for (int i = 0; link != null && files != null && i < blocks.size(); i++) {
                    int block = wanted.get(i);
                    new Download(link, blocks.get(i)).toFile(files, conf, written -> deliver(block, written));
                }
                return Optional.empty();
            } catch (IOException e) {
                return Optional.of(e);
            }
        }

        private Optional<Throwable> toMemory(Link link, List<ShuffleBlockBatchId> blocks, List<Integer> places) {
            List<CompletableFuture<Optional<Throwable>>> requests =
                    new ArrayList<>(blocks.size() / Request.MAX_BLOCKS + 1);
            try {
                for (int i = 0; i < blocks.size(); i += Request.MAX_BLOCKS) {
                    int first = i;
                    requests.add(link.fetch(
                            blocks.subList(i, Math.min(blocks.size(), i + Request.MAX_BLOCKS)),
                            0,
                            Request.WHOLE,
                            (block, bytes, _) -> deliver(places.get(first + block), new NettyManagedBuffer(bytes))));
                }
            } finally {
                requests.forEach(CompletableFuture::join);
            }
            return requests.stream()
                    .flatMap(request -> request.resultNow().stream())
                    .findFirst();
        }

        private void deliver(int block, ManagedBuffer bytes) {
            delivered[block] = true;
            try {
                metrics.blocksFetched.inc();
                listener.onBlockFetchSuccess(names[block], bytes);
            } catch (Throwable e) {
                // It may or may not have the block, so only the task's failure is safe.
                fail(List.of(block), e);
            }
        }

        private void fail(List<Integer> blocks, Throwable cause) {
            blocks.forEach(block -> listener.onBlockFetchFailure(names[block], cause));
        }
    }
}
