package dev.hawser.examples.spark;

import java.util.Locale;
import java.util.Map;
import org.apache.spark.SparkConf;

/** Joins, groups and sorts two million rows, and then shows what carried them. {@code tools/spark-demo} runs it. */
public final class Demo {
    private Demo() {}

    /** Fails if Hawser carried nothing. */
    public static void main(String[] arguments) {
        try (Cluster cluster = new Cluster(new SparkConf().set("spark.sql.shuffle.partitions", "8"))) {
            IO.println("Spark " + cluster.session().version() + " has the executors "
                    + cluster.askExecutors(() -> true).keySet());
            cluster.session().sql("""
                    SELECT /*+ MERGE(shops) */ region, count(*) AS sales, sum(price) AS total
                    FROM (SELECT id % 100000 AS shop, pmod(hash(id), 1000) AS price FROM range(0, 2000000, 1, 8)) sales
                    JOIN (SELECT id AS shop, id % 5 AS region FROM range(100000)) shops USING (shop)
                    GROUP BY region ORDER BY total DESC""").show();
            Map<String, Long> metrics = cluster.metrics();
            metrics.forEach((name, value) -> System.out.printf(Locale.ROOT, "hawser.%-18s %,12d%n", name, value));
            if (metrics.getOrDefault("blocksFetched", 0L) == 0) {
                throw new IllegalStateException("no shuffle block went over Hawser");
            }
        }
    }
}
