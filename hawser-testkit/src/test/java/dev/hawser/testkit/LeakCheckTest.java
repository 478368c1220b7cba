package dev.hawser.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Node;
import dev.hawser.Options;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import org.junit.platform.launcher.listeners.TestExecutionSummary;

/** Runs the nested classes, which the build leaves alone, and looks at how they fail. */
@Tag("slow")
class LeakCheckTest {
    private static Node leaked;

    @Test
    void aRealNodeLeftOpenFailsTheTestAndIsClosed() {
        Throwable failure = onlyFailure(Subjects.class, "leavesANode");
        assertThat(failure).hasMessageContaining("a node, opened at").hasMessageContaining("Subjects.leavesANode");
        assertThat(failure.getSuppressed()).hasSize(1);
        assertThat(leaked.resources()).isEmpty();
    }

    @Test
    void eachWayToGetAConnectionFromASharedNodeIsFollowed() {
        Throwable failure = onlyFailure(Subjects.class, "leavesConnections");
        assertThat(failure.getMessage().lines().filter(line -> line.contains("a listener on")))
                .hasSize(2);
        assertThat(failure.getMessage().lines().filter(line -> line.contains("a connection with")))
                .hasSize(4);
        assertThat(failure.getSuppressed())
                .hasSize(6)
                .allMatch(origin -> origin.getStackTrace()[0].getMethodName().equals("leavesConnections"));
    }

    @Test
    void closingTheNetworkHidesNoLeak() {
        assertThat(onlyFailure(Subjects.class, "closesOnlyTheNetwork"))
                .hasMessageContainingAll("a node", "a listener", "a connection", "Subjects.closesOnlyTheNetwork");
    }

    @Test
    void whatAClassLeavesOpenFailsTheClass() {
        assertThat(onlyFailure(Forgetful.class, "usesTheNode")).hasMessageContaining("Forgetful.open");
    }

    @ParameterizedTest
    @ValueSource(strings = {"closesTheNodeAlone", "closesOneEnd", "leavesItToAutoClose", "crashesTheHost"})
    void whatIsClosedInAnyWayIsNoLeak(String method) {
        TestExecutionSummary summary = run(Subjects.class, method);
        assertThat(summary.getFailures())
                .extracting(TestExecutionSummary.Failure::getException)
                .isEmpty();
        assertThat(summary.getTestsSucceededCount()).isOne();
    }

    private static Throwable onlyFailure(Class<?> subject, String method) {
        List<TestExecutionSummary.Failure> failures = run(subject, method).getFailures();
        assertThat(failures).hasSize(1);
        assertThat(failures.getFirst().getException()).isInstanceOf(AssertionError.class);
        return failures.getFirst().getException();
    }

    private static TestExecutionSummary run(Class<?> subject, String method) {
        SummaryGeneratingListener listener = new SummaryGeneratingListener();
        LauncherFactory.create()
                .execute(
                        LauncherDiscoveryRequestBuilder.request()
                                .selectors(DiscoverySelectors.selectMethod(subject, method))
                                .build(),
                        listener);
        return listener.getSummary();
    }

    private static String address(Listener listener) {
        return "127.0.0.1:" + listener.address().getPort();
    }

    @ExtendWith(LeakCheck.class)
    static class Subjects {
        @AutoClose
        private static Node shared;

        @AutoClose
        private Node own;

        @BeforeAll
        static void open() throws HawserException {
            shared = Node.open(Options.builder().set("transport", "tcp").build());
        }

        @BeforeEach
        void openOwn() throws HawserException {
            own = Node.open();
        }

        @Test
        void leavesANode() throws Exception {
            leaked = Node.open();
        }

        @Test
        void leavesConnections() throws Exception {
            Listener blocking = shared.listen("127.0.0.1:0");
            shared.connect(address(blocking));
            blocking.accept();
            Listener handling = shared.listen("127.0.0.1:0");
            handling.onAccept(connection -> connection.onMessage(request -> request.reply(new byte[0])));
            shared.connectAsync(address(handling))
                    .get()
                    .call(new byte[0], Duration.ofMinutes(1))
                    .close();
        }

        @Test
        void closesOnlyTheNetwork() throws Exception {
            try (TestNetwork network = TestNetwork.create()) {
                Node node = network.host("alone").openNode();
                node.listen(":1");
                node.connect("alone:1");
            }
        }

        @Test
        void closesTheNodeAlone() throws Exception {
            try (Node node = Node.open(Options.builder().set("transport", "tcp").build())) {
                node.connect(address(node.listen("127.0.0.1:0")));
            }
        }

        @Test
        void closesOneEnd() throws Exception {
            try (Listener listener = shared.listen("127.0.0.1:0")) {
                Connection connection = shared.connect(address(listener));
                listener.accept();
                connection.close();
            }
        }

        @Test
        void leavesItToAutoClose() throws Exception {
            own.listen("127.0.0.1:0");
        }

        @Test
        void crashesTheHost() throws Exception {
            try (TestNetwork network = TestNetwork.create()) {
                TestHost host = network.host("doomed");
                host.openNode().listen(":1");
                host.crash();
            }
        }
    }

    @ExtendWith(LeakCheck.class)
    static class Forgetful {
        @BeforeAll
        static void open() throws HawserException {
            leaked = Node.open();
        }

        @Test
        void usesTheNode() {
            assertThat(leaked.resources()).isNotEmpty();
        }
    }
}
