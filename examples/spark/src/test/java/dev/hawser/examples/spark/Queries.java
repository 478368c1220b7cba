package dev.hawser.examples.spark;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.List;
import java.util.function.Function;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** A sort, a join and an aggregation over the table {@code sales}, of which a third is for one shop. */
final class Queries {
    static final String JOIN = "SELECT /*+ MERGE(shops) */ shop, id, region, note FROM sales JOIN shops USING (shop)";

    private static final String SORT = "SELECT id, note FROM sales ORDER BY note, id";
    private static final String AGGREGATION = "SELECT shop, count(*), sum(id), max(note) FROM sales GROUP BY shop";

    private static List<List<String>> stock;

    private Queries() {}

    /** Returns the rows of a Spark without the plugin. No other session may be open. */
    static List<List<String>> stockRows() throws IOException {
        if (stock == null) {
            try (SparkSession session = SparkSession.builder()
                    .master("local[2]")
                    .config("spark.sql.shuffle.partitions", "4")
                    .getOrCreate()) {
                stock = rows(session);
            }
            assertThat(stock).extracting(List::size).containsExactly(60_000, 60_000, 1000);
        }
        return stock;
    }

    static List<List<String>> rows(SparkSession session) {
        return rows(session, sales -> sales);
    }

    static List<List<String>> rows(SparkSession session, Function<Dataset<Row>, Dataset<Row>> detour) {
        detour.apply(
                        session.sql(
                                "SELECT id, if(id % 3 = 0, 0, id % 1000) AS shop, md5(string(id)) AS note FROM range(0, 60000, 1, 8)"))
                .createOrReplaceTempView("sales");
        session.sql("SELECT id AS shop, id % 7 AS region FROM range(0, 1000, 1, 2)")
                .createOrReplaceTempView("shops");
        return List.of(
                rows(session, SORT),
                rows(session, JOIN).stream().sorted().toList(),
                rows(session, AGGREGATION).stream().sorted().toList());
    }

    private static List<String> rows(SparkSession session, String query) {
        return session.sql(query).collectAsList().stream().map(Row::toString).toList();
    }
}
