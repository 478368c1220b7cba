package dev.hawser.examples.spark;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.apache.spark.ShuffleSuite;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.scalatest.Args;
import org.scalatest.events.Event;
import org.scalatest.events.TestFailed;
import org.scalatest.events.TestSucceeded;
import scala.jdk.javaapi.CollectionConverters;

/** Spark's own suite, on the plugin. */
class ShuffleSuiteTest {
    public static final class OnHawser extends ShuffleSuite {
        private static final long serialVersionUID = 1;

        OnHawser() {
            // The suite does not read system properties.
            conf().set("spark.executor.extraClassPath", System.getProperty("spark.executor.extraClassPath"))
                    .setAll(CollectionConverters.asScala(
                            List.of(Cluster.onHawser().getAll())))
                    .set("spark.extraListeners", Witness.class.getName())
                    .set("spark.plugins", Witness.class.getName());
        }
    }

    @TestFactory
    Stream<DynamicTest> itPasses() {
        System.setProperty("spark.test.home", System.getenv("SPARK_HOME"));
        List<String> names = List.copyOf(CollectionConverters.asJava(new OnHawser().testNames()));
        assertThat(names).hasSizeGreaterThanOrEqualTo(20);
        return names.stream().map(name -> DynamicTest.dynamicTest(name, () -> run(name)));
    }

    private static void run(String name) throws Throwable {
        List<Event> events = new CopyOnWriteArrayList<>();
        Witness.REMOTE_BYTES.set(0);
        Witness.METRICS.clear();
        new OnHawser()
                .run(
                        scala.Option.apply(name),
                        new Args(
                                events::add,
                                Args.apply$default$2(),
                                Args.apply$default$3(),
                                Args.apply$default$4(),
                                Args.apply$default$5(),
                                Args.apply$default$6(),
                                Args.apply$default$7(),
                                false,
                                scala.Option.empty(),
                                scala.Option.empty()))
                .waitUntilCompleted();
        for (Event event : events) {
            if (event instanceof TestFailed failed) {
                throw failed.throwable().get();
            }
        }
        assertThat(events).hasAtLeastOneElementOfType(TestSucceeded.class);
        if (Witness.REMOTE_BYTES.get() > 0) {
            assertThat(Witness.METRICS)
                    .allMatch(metrics -> metrics.get("blocksLeftToSpark").equals(0L))
                    .anyMatch(metrics -> (Long) metrics.get("shmBytesReceived") > 0);
        }
    }
}
