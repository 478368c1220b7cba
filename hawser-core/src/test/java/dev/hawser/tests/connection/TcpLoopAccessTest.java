package dev.hawser.tests.connection;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.hawser.Connection;
import dev.hawser.Listener;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.PolledNode;
import dev.hawser.SendBuffer;
import dev.hawser.tests.support.Baseline;
import dev.hawser.tests.support.Jobs;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Rig;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** The two ways for an application to get onto a loop: a connection's executor, and a node that it polls. */
class TcpLoopAccessTest {
    @Test
    void theExecutorRunsTasksInOrderOnTheHandlersThreadUntilTheNodeCloses() throws Exception {
        Connection server;
        try (Pair pair = new Pair(Medium.TCP)) {
            server = pair.server;
            CompletableFuture<Thread> handler = new CompletableFuture<>();
            server.onMessage(_ -> handler.complete(Thread.currentThread()));
            pair.client.send(new byte[1]);
            List<Integer> order = new ArrayList<>();

            IntStream.range(0, 1000).forEach(i -> pair.server.executor().execute(() -> order.add(i)));
            server.executor().execute(() -> {
                throw new IllegalStateException("this harms nothing else");
            });

            assertThat(Jobs.await(CompletableFuture.supplyAsync(Thread::currentThread, server.executor())))
                    .isSameAs(Jobs.await(handler));
            assertThat(order).hasSize(1000).isSorted();
            server.send(new byte[1]);
            assertThat(Pair.next(pair.client)).hasSize(1);
        }
        assertThatThrownBy(() -> server.executor().execute(() -> {})).isInstanceOf(RejectedExecutionException.class);
    }

    @Test
    void oneThreadDrivesTwoPolledNodesAndIsOrdinaryAgainOnceTheyHaveClosed() throws Exception {
        Baseline baseline = new Baseline(Medium.TCP);
        try (PolledNode server = Node.openPolled(Medium.TCP.options().build());
                PolledNode client = Node.openPolled(Medium.TCP
                        .options()
                        .set(Option.CLOSE_TIMEOUT, Duration.ZERO)
                        .build())) {
            List<Thread> handlers = new ArrayList<>();
            Listener listener = server.listen("127.0.0.1:0");
            listener.onAccept(accepted -> accepted.onMessage(request -> {
                handlers.add(Thread.currentThread());
                assertThatThrownBy(server::poll).isInstanceOf(IllegalStateException.class);
                request.reply(request);
            }));
            var reply = client.connectAsync(Pair.address(listener))
                    .thenCompose(connection -> connection.callAsync(new byte[100_000], Pair.PATIENCE));

            Rig.await("the reply", () -> {
                while (server.poll() + client.poll() > 0) {
                    // Each does one turn's work.
                }
                return reply.isDone();
            });

            assertThat(reply.join().size()).isEqualTo(100_000);
            assertThat(handlers).containsExactly(Thread.currentThread());
            assertThat(Rig.threads()).noneMatch(name -> name.startsWith("hawser-loop"));
            assertThat(Jobs.failureOf(Jobs.async(server::poll))).hasMessageContaining("is polled by the thread");
        }
        baseline.assertRestored();
        try (Pair pair = new Pair(Medium.TCP)) {
            Pair.exchange(pair.client, pair.server);
        }
    }

    @Test
    void aBufferThatTheLoopStillHoldsWhenItsNodeClosesThrowsInsteadOfWritingToFreedMemory() throws Exception {
        try (Node server = Node.open(Medium.TCP.options().build());
                PolledNode client = Node.openPolled(
                        Medium.TCP.options().set(Option.CHECKED, false).build())) {
            Listener listener = server.listen("127.0.0.1:0");
            listener.onAccept(accepted -> accepted.onMessage(_ -> {}));
            Connection connection = client.connect(Pair.address(listener));
            client.poll();
            connection.send(new byte[8]);
            SendBuffer open = connection.acquire(8);
            open.putLong(0, 1);
            CompletableFuture<Throwable> late = new CompletableFuture<>();

            // It runs on the loop, once the pools have been freed.
            var _ = client.closeAsync().whenComplete((_, _) -> late.complete(catchThrowable(() -> open.putLong(0, 2))));
            while (!late.isDone()) {
                client.poll(Pair.PATIENCE);
            }

            assertThat(late.join()).isInstanceOf(IllegalStateException.class);
        }
    }

    @Test
    void aPolledNodeConnectsByItselfAndServesOtherThreadsWhileItSleeps() throws Exception {
        try (Node server = Node.open(Medium.TCP.options().build());
                PolledNode client = Node.openPolled(Medium.TCP.options().build())) {
            Listener listener = server.listen("127.0.0.1:0");
            listener.onAccept(accepted -> accepted.onMessage(request -> request.reply(request)));
            Connection connection = client.connect(Pair.address(listener));

            CompletableFuture<Void> called =
                    Jobs.async(() -> connection.call(new byte[1], Pair.PATIENCE).close());
            while (!called.isDone()) {
                client.poll(Duration.ofMillis(50));
            }

            Jobs.await(called);
            assertThatThrownBy(() -> connection.call(new byte[1], Pair.PATIENCE))
                    .isInstanceOf(IllegalStateException.class);
        }
    }

    @Test
    void aPolledNodeHasOneLoop() {
        assertThatThrownBy(() -> Node.openPolled(
                        Medium.TCP.options().set(Option.LOOPS, 2).build()))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("open one for each thread");
    }
}
