package dev.hawser.examples.spark;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeoutException;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.scheduler.SparkListenerTaskEnd;

/** The tasks that failed, and the stages that were tried again. */
final class Mishaps extends SparkListener {
    private final Cluster cluster;
    private final List<String> seen = new CopyOnWriteArrayList<>();

    Mishaps(Cluster cluster) {
        this.cluster = cluster;
        cluster.context().sc().addSparkListener(this);
    }

    List<String> soFar() throws TimeoutException {
        cluster.context().sc().listenerBus().waitUntilEmpty(120_000);
        return seen;
    }

    @Override
    public void onTaskEnd(SparkListenerTaskEnd end) {
        if (!end.taskInfo().successful()) {
            seen.add(end.reason().toString());
        }
    }

    @Override
    public void onStageSubmitted(SparkListenerStageSubmitted stage) {
        if (stage.stageInfo().attemptNumber() > 0) {
            seen.add("stage " + stage.stageInfo().stageId() + " again");
        }
    }
}
