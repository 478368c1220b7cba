package dev.hawser.examples.spark;

import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.TaskFailedReason;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.apache.spark.api.plugin.SparkPlugin;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;

/** Tells the driver what Hawser has carried, for tests whose clusters are gone when they return. */
public final class Witness extends SparkListener implements SparkPlugin {
    /** By Spark's own count. */
    static final AtomicLong REMOTE_BYTES = new AtomicLong();

    static final Queue<Map<?, ?>> METRICS = new ConcurrentLinkedQueue<>();

    @Override
    public void onTaskEnd(SparkListenerTaskEnd end) {
        if (end.taskMetrics() != null) {
            REMOTE_BYTES.addAndGet(end.taskMetrics().shuffleReadMetrics().remoteBytesRead());
        }
    }

    @Override
    public DriverPlugin driverPlugin() {
        return new DriverPlugin() {
            @Override
            public Object receive(Object metrics) {
                return METRICS.add((Map<?, ?>) metrics);
            }
        };
    }

    @Override
    public ExecutorPlugin executorPlugin() {
        return new ExecutorPlugin() {
            private PluginContext context;

            @Override
            public void init(PluginContext context, Map<String, String> extra) {
                this.context = context;
            }

            @Override
            public void onTaskFailed(TaskFailedReason reason) {
                onTaskSucceeded();
            }

            @Override
            public void onTaskSucceeded() {
                try {
                    context.ask(Cluster.ownMetrics());
                } catch (Exception e) {
                    throw new IllegalStateException(e);
                }
            }
        };
    }
}
