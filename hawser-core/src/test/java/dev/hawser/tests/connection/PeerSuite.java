package dev.hawser.tests.connection;

import static dev.hawser.tests.connection.Pair.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Node;
import dev.hawser.Peer;
import dev.hawser.tests.support.Baseline;
import dev.hawser.tests.support.Ledger;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Rig;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

/** Named links, on every transport. */
abstract class PeerSuite {
    private static final int PORT = 7000;

    abstract Medium medium();

    private Node node() throws HawserException {
        return Node.open(medium().options().build());
    }

    private List<Peer.Route> routes(boolean east) {
        return Sites.of(medium()).routes(east, PORT);
    }

    private static <E> E next(BlockingQueue<Peer.Event> events, Class<E> kind) throws InterruptedException {
        while (true) {
            Peer.Event event = events.poll(PATIENCE.toSeconds(), TimeUnit.SECONDS);
            if (kind.isInstance(event) || !(event instanceof Peer.Retrying)) {
                assertThat(event).isInstanceOf(kind);
                return kind.cast(event);
            }
        }
    }

    @Test
    void aLinkWaitsForItsOtherEndAndTellsAResumedOneFromARestartedOne() throws Exception {
        Baseline baseline = new Baseline(medium());
        BlockingQueue<Peer.Event> events = new LinkedBlockingQueue<>();
        try (Node east = node();
                Node west = node()) {
            Peer first = east.peer("r0", routes(true), events::add);
            assertThat(next(events, Peer.Retrying.class).cause()).isInstanceOf(HawserException.Refused.class);
            assertThatThrownBy(() -> first.awaitConnection(Duration.ZERO))
                    .isInstanceOf(HawserException.Timeout.class)
                    .hasMessageContaining("could not reach");

            Peer second = west.peer("r0", routes(false), _ -> {});
            Connection connection = next(events, Peer.Up.class).connection();
            Pair.exchange(connection, second.awaitConnection(PATIENCE));
            medium().assertCarried(connection);
            assertThat(Ledger.kinds(east)).containsOnlyOnce("connection");

            connection.flush(PATIENCE);
            second.awaitConnection(PATIENCE).abort();
            Peer.Down down = next(events, Peer.Down.class);
            assertThat(down.cause()).isInstanceOf(HawserException.Lost.class);
            assertThat(down.connection().confirmed()).isEqualTo(1);
            assertThat(next(events, Peer.Up.class).restarted()).isFalse();

            second.close();
            next(events, Peer.Down.class);
            Peer third = west.peer("r0", routes(false), _ -> {});
            Peer.Up up = next(events, Peer.Up.class);
            assertThat(up.restarted()).isTrue();
            Pair.exchange(up.connection(), third.awaitConnection(PATIENCE));
        }
        baseline.assertRestored();
    }

    @Test
    void linksShareAPortWhichIsFreeOnceTheLastHasGone() throws Exception {
        try (Node east = node();
                Node west = node()) {
            String local = routes(true).getFirst().local();
            Listener squatter = east.listen(local);
            BlockingQueue<Peer.Event> events = new LinkedBlockingQueue<>();
            Peer data = east.peer("data", routes(true), events::add);
            assertThat(next(events, Peer.Retrying.class).cause()).hasMessageContaining("in use");
            squatter.close();

            Peer control = east.peer("control", routes(true), _ -> {});
            Peer dataPeer = west.peer("data", routes(false), _ -> {});
            Peer controlPeer = west.peer("control", routes(false), _ -> {});
            Pair.exchange(data.awaitConnection(PATIENCE), dataPeer.awaitConnection(PATIENCE));
            Rig.await(
                    "both holds",
                    () -> east.resources().getFirst().flatten().stream()
                                    .filter(entry -> entry.state().equals("held"))
                                    .count()
                            == 2);
            assertThat(Ledger.kinds(east)).containsOnlyOnce("listening-socket");

            data.close();
            Pair.exchange(control.awaitConnection(PATIENCE), controlPeer.awaitConnection(PATIENCE));
            medium().assertCarried(control.awaitConnection(PATIENCE));
            assertThatThrownBy(() -> east.listen(local)).hasMessageContaining("in use");
            assertThatThrownBy(() -> west.connect(local)).hasMessageContaining("only named links");
            control.close();
            east.listen(local).close();
            assertThatThrownBy(() -> control.awaitConnection(PATIENCE)).isInstanceOf(HawserException.Closed.class);
        }
    }

    @Test
    void linksComeAndGoOnTheLowestFreePortWhileOthersStayUp() throws Exception {
        assertThat(Churn.run(medium(), 3, 30).deleted()).isEqualTo(30);
    }
}
