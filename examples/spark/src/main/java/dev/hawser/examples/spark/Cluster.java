package dev.hawser.examples.spark;

import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.locks.LockSupport;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.java.function.Function0;
import org.apache.spark.metrics.source.Source;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;
import scala.jdk.javaapi.CollectionConverters;

/** A session on two executors with one core each, and a way to look into them. */
public final class Cluster implements AutoCloseable {
    private static final int EXECUTORS = 2;
    private static final Duration PATIENCE = Duration.ofMinutes(10);

    private final SparkSession session;
    private final JavaSparkContext context;

    /** Starts a master and its workers, unless the settings name a master. */
    public Cluster(SparkConf conf) {
        session = SparkSession.builder()
                .config(conf.setIfMissing("spark.master", "local-cluster[2,1,1024]")
                        .setIfMissing("spark.app.name", "hawser"))
                .getOrCreate();
        context = JavaSparkContext.fromSparkContext(session.sparkContext());
    }

    /** Returns the settings for a cluster on the plugin, whose executors do not read each other's files. */
    public static SparkConf onHawser() {
        return new SparkConf()
                .set("spark.shuffle.manager", "dev.hawser.spark.HawserShuffleManager")
                .set("spark.shuffle.readHostLocalDisk", "false");
    }

    public SparkSession session() {
        return session;
    }

    public JavaSparkContext context() {
        return context;
    }

    /** Returns what each executor answers, by its id. It waits until both are up. */
    public <T> Map<String, T> askExecutors(Function0<T> question) {
        Map<String, T> answers = new TreeMap<>();
        for (long startNs = System.nanoTime(); answers.size() < EXECUTORS; ) {
            if (System.nanoTime() - startNs > PATIENCE.toNanos()) {
                throw new IllegalStateException("only the executors " + answers.keySet() + " answer");
            }
            if (context.statusTracker().getExecutorInfos().length <= EXECUTORS) {
                LockSupport.parkNanos(100_000_000);
                continue;
            }
            context.parallelize(Collections.nCopies(EXECUTORS, 0), EXECUTORS)
                    .map(_ -> new Tuple2<>(SparkEnv.get().executorId(), question.call()))
                    .collect()
                    .forEach(answer -> answers.put(answer._1(), answer._2()));
        }
        return answers;
    }

    /** Returns Hawser's metrics, summed over the executors. */
    public Map<String, Long> metrics() {
        Map<String, Long> sums = new TreeMap<>();
        askExecutors(Cluster::ownMetrics)
                .values()
                .forEach(metrics -> metrics.forEach((name, value) -> sums.merge(name, value, Long::sum)));
        return sums;
    }

    static Map<String, Long> ownMetrics() {
        Map<String, Long> values = new HashMap<>();
        for (Source source :
                CollectionConverters.asJava(SparkEnv.get().metricsSystem().getSourcesByName("hawser"))) {
            source.metricRegistry().getGauges().forEach((name, gauge) -> values.put(name, (Long) gauge.getValue()));
            source.metricRegistry().getCounters().forEach((name, counter) -> values.put(name, counter.getCount()));
        }
        return values;
    }

    @Override
    public void close() {
        session.stop();
    }
}
