package dev.hawser.bench;

import java.util.ArrayList;
import java.util.List;

/** Spark's shuffle on Hawser beside its own Netty transport. Each contender is a cluster of two executors on this host. */
final class SparkCases {
    private SparkCases() {}

    static List<Case> all() {
        List<Case> cases = new ArrayList<>();
        Resident netty = new Resident("Spark's Netty", "spark-netty", Medium.TCP_SLEEPING);
        for (Medium medium : List.of(Medium.TCP_SLEEPING, Medium.LOCAL_SLEEPING)) {
            String name = "Spark on Hawser, " + medium.transport;
            Resident hawser = new Resident(name, "spark-hawser", medium);
            for (int kib : List.of(8, 256, 8192)) {
                cases.add(fetch("fetch", "", hawser, netty, medium, kib));
                if (!medium.isLocal()) {
                    cases.add(fetch("fetch-apart", ", cores apart", hawser, netty, medium, kib));
                }
            }
            // Both clusters have run the same jobs before each turn.
            Resident hawserJobs = new Resident(name, "spark-hawser-job", medium);
            Resident nettyJobs = new Resident("Spark's Netty", "spark-netty-job", Medium.TCP_SLEEPING);
            for (String blocks : List.of("large", "small")) {
                String test = "job-" + blocks;
                cases.add(new Case(
                        test + "-" + medium.transport,
                        medium.transport + ": rows sorted, " + blocks + " blocks",
                        hawserJobs.test(test, 100, Metric.RATE),
                        new Case.Rival(nettyJobs.test(test, 100, Metric.RATE), 1)));
            }
        }
        return cases;
    }

    private static Case fetch(String test, String how, Resident hawser, Resident netty, Medium medium, int kib) {
        return new Case(
                test + "-" + medium.transport + "-" + kib + "k",
                medium.transport + ": " + kib + " KiB" + how,
                hawser.test(test, kib << 10, Metric.BANDWIDTH),
                new Case.Rival(netty.test(test, kib << 10, Metric.BANDWIDTH), medium.isLocal() ? 1.5 : 1));
    }

    /** Returns the command that starts a cluster, from what {@code ./bench} has found. */
    static List<String> command(String library, Medium medium, Settings settings) {
        List<String> command =
                new ArrayList<>(System.getProperty("hawser.spark.java").lines().toList());
        command.addAll(settings.javaOptions());
        command.addAll(List.of("dev.hawser.bench.spark.SparkAgent", library, "transport=" + medium.transport));
        command.addAll(settings.options());
        return command;
    }
}
