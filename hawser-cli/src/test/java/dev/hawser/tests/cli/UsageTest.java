package dev.hawser.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Tag("slow")
class UsageTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            pong                                  | no command 'pong'
            ping                                  | HOST:PORT
            ping localhost                        | is not an address
            ping 127.0.0.1:1 --count 0            | less than 1
            ping 127.0.0.1:1 --size 3q            | is not a size
            ping 127.0.0.1:1 --size 65m           | max-message-size
            ping 127.0.0.1:1 --colour             | --colour
            ping 127.0.0.1:1 --transport udp      | auto, rdma, tcp
            ping 127.0.0.1:1 --option window      | NAME=VALUE
            ping 127.0.0.1:1 --option door=1      | no option 'door'
            perf 127.0.0.1:1 --test speed         | latency, rate, bandwidth
            perf 127.0.0.1:1 --test read --size 0 | from 1 B
            perf 127.0.0.1:1 --seconds 0 --json   | more than 0
            serve                                 | --listen
            cat 127.0.0.1:1 --listen 127.0.0.1:0  | either
            """)
    void wrongUsageExitsWithTwoAndOneLineThatNamesTheCause(String arguments, String cause) throws Exception {
        try (Run run = Run.start(arguments)) {
            assertThat(run.exits(2).errors()).hasLineCount(1).contains(cause);
            assertThat(run.output()).isEmpty();
        }
    }

    @Test
    void helpListsTheCommandsAndTheirOptions() throws Exception {
        try (Run overview = Run.start("--help");
                Run perf = Run.start("perf --help");
                Run nothing = Run.start("")) {
            assertThat(overview.exits(0).output()).contains("demo", "serve", "ping", "cat", "perf", "soak");
            assertThat(perf.exits(0).output()).contains("--test", "--warmup", "--transport", "--json");
            assertThat(nothing.exits(2).errors()).isEqualTo(overview.output());
        }
    }
}
