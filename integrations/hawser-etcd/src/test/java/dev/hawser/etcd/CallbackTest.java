package dev.hawser.etcd;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.HawserException;
import dev.hawser.Node;
import dev.hawser.etcd.Membership.Reachable;
import dev.hawser.etcd.Membership.Unreachable;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.ClientInterceptor;
import io.grpc.MethodDescriptor;
import java.io.IOException;
import java.net.SocketException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.logging.Handler;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** The application's handler, interceptor and logger throw, and the process runs short. */
@Tag("slow")
class CallbackTest extends Cluster {
    private static final class Saboteur implements ClientInterceptor {
        volatile Throwable thrown;

        @Override
        public <Q, R> ClientCall<Q, R> interceptCall(MethodDescriptor<Q, R> method, CallOptions options, Channel next) {
            Throwable now = thrown;
            if (now != null) {
                sneak(now);
            }
            return next.newCall(method, options);
        }
    }

    static Stream<Arguments> throwables() {
        return Stream.of(
                Arguments.of(new Throwable("bare"), HawserException.Lost.class),
                Arguments.of(new SocketException("Too many open files"), HawserException.Limit.class),
                Arguments.of(new OutOfMemoryError("unable to create native thread"), HawserException.Limit.class));
    }

    @ParameterizedTest
    @MethodSource("throwables")
    void aCallThatThrowsIsAnOutageThatPasses(Throwable thrown, Class<?> type) throws Exception {
        Saboteur saboteur = new Saboteur();
        Seat a = join("a", SHORT, etcd.port, builder -> builder.client(client -> client.interceptor(saboteur)));
        saboteur.thrown = thrown;
        assertThat(a.awaitEvent(Unreachable.class, 1).cause()).isInstanceOf(type);
        saboteur.thrown = null;
        a.awaitEvent(Reachable.class, 1);
        etcd.put("b", memberValue(1), etcd.grant());
        a.awaitMember("b");
    }

    @Test
    void aShortageFailsOneJoinWithLimit() throws Exception {
        Saboteur saboteur = new Saboteur();
        saboteur.thrown = new OutOfMemoryError("unable to create native thread");
        Node node = node();
        Membership.Builder builder =
                Membership.builder(node, "a", EtcdServer.url(etcd.port)).client(client -> client.interceptor(saboteur));
        assertThatThrownBy(() -> builder.join(PATIENCE)).isInstanceOf(HawserException.Limit.class);
        assertThat(node.leases()).isEmpty();
        saboteur.thrown = null;
        builder.join(PATIENCE);
        assertThat(etcd.get("a")).hasSize(1);
    }

    @Test
    void aJoinThatLacksDescriptorsKeepsNoneAndTheNextOneWorks() throws Exception {
        Process child = new ProcessBuilder(
                        "sh",
                        "-c",
                        "ulimit -n 400 && exec \"$@\"",
                        "sh",
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "-XX:-UseContainerSupport",
                        "--enable-native-access=ALL-UNNAMED",
                        "-cp",
                        System.getProperty("java.class.path"),
                        ShortProcess.class.getName(),
                        EtcdServer.url(etcd.port))
                .redirectErrorStream(true)
                .start();
        try {
            String said = new String(child.getInputStream().readAllBytes(), UTF_8);
            assertThat(child.waitFor()).as(said).isZero();
        } finally {
            child.destroyForcibly();
        }
    }

    @Test
    void aHandlerAndALoggerThatThrowCostNoEvent() throws Exception {
        Logger logger = Logger.getLogger("dev.hawser.etcd");
        Handler broken = new Handler() {
            @Override
            public void publish(LogRecord record) {
                if ((record.getMessage() + record.getThrown()).contains("unloggable")) {
                    sneak(new IOException("the disk is full"));
                }
            }

            @Override
            public void flush() {}

            @Override
            public void close() {}
        };
        logger.addHandler(broken);
        try {
            List<Thread> told = new CopyOnWriteArrayList<>();
            join(
                    "a",
                    LONG,
                    etcd.port,
                    builder -> builder.onEvent(_ -> {
                        told.add(Thread.currentThread());
                        sneak(new Throwable("unloggable"));
                    }));
            etcd.put("unloggable", "no value", etcd.grant());
            etcd.put("b", memberValue(1), etcd.grant());
            await("both events", () -> told.size() == 2);
            assertThat(told).containsOnly(told.getFirst());
        } finally {
            logger.removeHandler(broken);
        }
    }

    @SuppressWarnings("unchecked") // As other languages throw a checked exception.
    private static <T extends Throwable> void sneak(Throwable thrown) throws T {
        throw (T) thrown;
    }
}
