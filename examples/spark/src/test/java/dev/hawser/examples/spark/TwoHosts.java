package dev.hawser.examples.spark;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.deploy.master.Master;
import org.apache.spark.deploy.worker.Worker;
import org.apache.spark.network.TransportContext;
import org.apache.spark.network.netty.SparkTransportConf;
import org.apache.spark.network.server.TransportServer;
import org.apache.spark.network.shuffle.ExternalBlockHandler;
import org.apache.spark.network.shuffle.RemoteBlockPushResolver;
import org.apache.spark.network.util.TransportConf;
import org.apache.spark.rpc.RpcEnv;

/** A master, and a worker and an external shuffle service on each of two loopback addresses, which Spark takes for two hosts. */
final class TwoHosts implements AutoCloseable {
    private final List<Runnable> closers = new ArrayList<>();

    /** Starts them, and points the settings at them. */
    SparkConf start(SparkConf conf) throws IOException {
        SparkConf own = new SparkConf();
        RpcEnv master = Master.startRpcEnvAndEndpoint("127.0.0.1", 0, 0, own)._1();
        closers.add(master::shutdown);
        String url = master.address().toSparkURL();
        TransportConf transport =
                SparkTransportConf.fromSparkConf(conf, "shuffle", 1, scala.Option.empty(), scala.Option.empty());
        int port = 0;
        for (int number = 1; number <= 2; number++) {
            String host = "127.0.0." + number;
            ExternalBlockHandler blocks =
                    new ExternalBlockHandler(transport, null, new RemoteBlockPushResolver(transport, null));
            closers.add(blocks::close);
            TransportContext context = new TransportContext(transport, blocks);
            closers.add(context::close);
            TransportServer service = context.createServer(host, port, List.of());
            closers.add(service::close);
            port = service.getPort();
            RpcEnv worker = Worker.startRpcEnvAndEndpoint(
                    host,
                    0,
                    0,
                    1,
                    1024,
                    new String[] {url},
                    null,
                    scala.Option.apply(number),
                    own,
                    scala.Option.empty());
            closers.add(() -> {
                worker.shutdown();
                worker.awaitTermination();
            });
        }
        return conf.setMaster(url)
                .set("spark.shuffle.service.enabled", "true")
                .set("spark.shuffle.service.port", "" + port);
    }

    @Override
    public void close() {
        closers.reversed().forEach(Runnable::run);
    }
}
