package dev.hawser.spark;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.spark.rpc.RpcAddress;
import org.junit.jupiter.api.Test;

class DirectoryTest {
    private final Directory directory = new Directory(null);
    private final List<Object> answers = new ArrayList<>();

    private Ports executor(int number) {
        return new Ports(question -> {
            answers.add(directory.answer(question, new RpcAddress("host", number)));
            return answers.getLast();
        });
    }

    @Test
    void oneQuestionBringsAllThatIsNew() throws Exception {
        IntStream.rangeClosed(1, 1000).forEach(n -> executor(n).publish("" + n, n));
        answers.clear();
        Ports ports = executor(0);
        for (int n = 1; n <= 1000; n++) {
            assertThat(ports.of("" + n)).hasValue(n);
        }
        assertThat(answers).hasSize(1);

        executor(1001).publish("late", 7);
        assertThat(ports.of("late")).hasValue(7);
        assertThat(((List<?>) answers.getLast()).getLast()).isEqualTo(Map.of("late", 7));
    }

    @Test
    void anEndedExecutorIsAskedAboutOnce() throws Exception {
        executor(1).publish("one", 7);
        Ports ports = executor(0);
        ports.doubt("one");
        assertThat(ports.of("one")).hasValue(7);
        ports.doubt("one");
        assertThat(ports.of("one")).hasValue(7);
        directory.onDisconnected(new RpcAddress("host", 1));
        ports.doubt("one");
        answers.clear();
        assertThat(ports.of("one")).isEmpty();
        assertThat(ports.of("one")).isEmpty();
        assertThat(answers).hasSize(1);
    }
}
