package dev.hawser.tests.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Node;
import dev.hawser.testkit.sim.Host;
import dev.hawser.testkit.sim.rdma.Profile;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class CloseFromCallbacksTest extends Simulated {
    enum Place {
        ACCEPT,
        CONNECTED,
        MESSAGE,
        WRITABLE,
        FLUSHED,
        REPLIED,
        INPUT_ENDED,
        CLOSED
    }

    enum Target {
        CONNECTION,
        ABORT,
        LISTENER,
        NODE
    }

    private final List<Connection> connections = new ArrayList<>();
    private final List<CompletableFuture<?>> closes = new ArrayList<>();

    @ParameterizedTest
    @EnumSource
    void anythingCanBeClosedFromInsideACallback(Place place) throws HawserException {
        Host host = sim.host("both", Profile.MLX5);
        for (String mode : List.of("rdma", "tcp")) {
            for (Target target : Target.values()) {
                closes.clear();
                connections.clear();
                Member member = cluster.start(host, "transport=" + mode);
                talkToItself(member, place, target);
                sim.await(
                        target + " closes",
                        Duration.ofMillis(10),
                        () -> !closes.isEmpty() && closes.stream().allMatch(CompletableFuture::isDone));
                member.close();
                cluster.await("the node closes", member::isClosed);
                assertThat(connections)
                        .isNotEmpty()
                        .allMatch(connection -> connection.closed().isDone());
            }
        }
    }

    private void talkToItself(Member member, Place chosen, Target target) throws HawserException {
        Node node = member.node();
        Listener listener = node.listen(member.address());
        BiConsumer<Place, Connection> visit = (place, connection) -> {
            if (place == chosen && closes.isEmpty()) {
                model.guard(place, () -> closes.add(close(target, node, listener, connection)));
            }
        };
        listener.onAccept(connection -> {
            connections.add(connection);
            connection.onMessage(message -> {
                visit.accept(Place.MESSAGE, connection);
                message.reply(new byte[1]);
            });
            after(connection.inputEnded(), () -> {
                visit.accept(Place.INPUT_ENDED, connection);
                connection.abort();
            });
            after(connection.closed(), () -> visit.accept(Place.CLOSED, connection));
            visit.accept(Place.ACCEPT, connection);
        });
        model.onOutcome(member, node.connectAsync(member.address()), (connection, error) -> {
            if (error == null) {
                connections.add(connection);
                visit.accept(Place.CONNECTED, connection);
                connection.onWritable(() -> visit.accept(Place.WRITABLE, connection));
                after(connection.callAsync(new byte[1], Duration.ofSeconds(1)), () -> {
                    visit.accept(Place.REPLIED, connection);
                    connection.shutdownOutput();
                });
                after(connection.flushAsync(), () -> visit.accept(Place.FLUSHED, connection));
            }
        });
    }

    private void after(CompletableFuture<?> future, Runnable action) {
        model.onOutcome("callback", future, (_, _) -> action.run());
    }

    /** Uses the blocking forms, which on a loop thread must only start the close. */
    private static CompletableFuture<?> close(Target target, Node node, Listener listener, Connection connection) {
        switch (target) {
            case CONNECTION -> {
                try {
                    connection.close();
                } catch (IOException e) {
                    assertThat(connection.closed()).isCompletedExceptionally();
                }
                return connection.closed();
            }
            case ABORT -> {
                connection.abort();
                return connection.closed();
            }
            case LISTENER -> {
                listener.close();
                return listener.closeAsync();
            }
            default -> {
                node.close();
                return node.closeAsync();
            }
        }
    }
}
