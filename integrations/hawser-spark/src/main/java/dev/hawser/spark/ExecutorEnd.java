package dev.hawser.spark;

import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.Options;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import org.apache.spark.SparkEnv;
import org.apache.spark.network.buffer.FileSegmentManagedBuffer;
import org.apache.spark.network.netty.SparkTransportConf;
import org.apache.spark.network.util.TransportConf;
import org.apache.spark.rpc.RpcEndpointRef;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.apache.spark.storage.BlockManager;
import org.apache.spark.util.RpcUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.reflect.ClassTag;

/** Puts together an executor's node, server and client, and owns them. */
final class ExecutorEnd implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(ExecutorEnd.class);

    private final Node node;
    private final BlockClient client;
    private final BlockManager blockManager;

    private ExecutorEnd(SparkEnv env, IndexShuffleBlockResolver resolver, Node node, Options options, Ports ports)
            throws HawserException {
        this.node = node;
        Listener listener = node.listen(InetSocketAddress.createUnresolved(
                env.blockManager().blockManagerId().host(), 0));
        TransportConf transport =
                SparkTransportConf.fromSparkConf(env.conf(), "shuffle", 0, scala.Option.empty(), scala.Option.empty());
        listener.onAccept(new BlockServer(index(env, resolver, transport))::serve);
        ports.publish(env.executorId(), listener.address().getPort());

        // The address that Spark gave this executor then selects the device in both directions.
        Options dialling = options.isSet(Option.FROM)
                ? Options.defaults()
                : Options.builder()
                        .set("from", listener.address().getAddress().getHostAddress())
                        .build();
        ShuffleMetrics metrics = new ShuffleMetrics(node);
        Links links = new Links(
                node,
                dialling,
                ports,
                Duration.ofMillis(transport.connectionTimeoutMs()),
                Settings.demandsHawser(env.conf()));
        try {
            client = new BlockClient(links, env.blockManager().blockStoreClient(), transport, metrics);
            blockManager = ReaderView.of(env.blockManager(), client);
            env.metricsSystem().registerSource(metrics);
        } catch (Throwable e) {
            links.close();
            throw e;
        }
        LOG.info("Hawser serves shuffle blocks on {}", listener.address());
    }

    private static BlockServer.Index index(SparkEnv env, IndexShuffleBlockResolver resolver, TransportConf transport) {
        // With the old protocol, a map that runs again writes its files under the same names.
        return env.conf().getBoolean("spark.shuffle.useOldFetchProtocol", false)
                ? block -> (FileSegmentManagedBuffer) resolver.getBlockData(block, scala.Option.empty())
                : new IndexCache(
                        transport,
                        (shuffle, map) -> resolver.getIndexFile(shuffle, map, scala.Option.empty()),
                        resolver::getDataFile);
    }

    /** Returns null if Hawser cannot start here, and Spark's own transport may do its work. */
    static @Nullable ExecutorEnd start(SparkEnv env, IndexShuffleBlockResolver resolver) throws IOException {
        RpcEndpointRef driver = RpcUtils.makeDriverRef(Directory.NAME, env.conf(), env.rpcEnv());
        Ports ports = new Ports(question -> driver.askSync(question, ClassTag.Any()));
        Options options = Settings.options(env.conf(), env.executorId(), ports.token(), env.securityManager());
        Node node = null;
        try {
            if (Settings.wouldWeakenTls(env.conf())) {
                throw new IOException(
                        "with spark.ssl.rpc.enabled, Hawser needs spark.authenticate, or TLS or a secret-file of its own");
            }
            node = Node.open(options);
            ExecutorEnd end = new ExecutorEnd(env, resolver, node, options, ports);
            node = null;
            return end;
        } catch (IOException e) {
            if (Settings.demandsHawser(env.conf())) {
                throw e;
            }
            LOG.warn("Hawser cannot start, so this executor's shuffle blocks take Spark's own transport", e);
            return null;
        } finally {
            if (node != null) {
                node.close();
            }
        }
    }

    /** Returns what to give Spark's reader. */
    BlockManager blockManager() {
        return blockManager;
    }

    @Override
    public void close() {
        client.close();
        node.close();
    }
}
