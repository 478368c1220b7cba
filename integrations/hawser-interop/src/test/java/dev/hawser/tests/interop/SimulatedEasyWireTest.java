package dev.hawser.tests.interop;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Region;
import dev.hawser.interop.easyrdma.EasyRdma;
import dev.hawser.interop.easyrdma.ReceiveSession;
import dev.hawser.interop.easyrdma.SendSession;
import dev.hawser.testkit.sim.rdma.Profile;
import dev.hawser.tests.support.Sneaky;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class SimulatedEasyWireTest extends EasyWireSuite {
    private final Stage stage = new Stage(1, Profile.MLX5);

    SimulatedEasyWireTest() throws Exception {
        easy = EasyRdma.on(stage.server.node());
        peer = HandEnd.on(stage, stage.clientHost);
        listener = await(easy.listenAsync(Stage.SERVER));
    }

    @Override
    final <T> T await(CompletableFuture<T> future) {
        return stage.await(future);
    }

    @AfterEach
    void nothingIsLeft() throws Exception {
        try (stage) {
            peer.close();
            await(listener.closeAsync());
            stage.awaitBaseline(stage.server);
            stage.finish();
        }
    }

    /** A sender has only 100 receives for credits, and on iWARP one more would end the connection. */
    @Test
    void creditsThatComeOneByOneNeverOutnumberTheSendersReceives() throws Exception {
        CompletableFuture<ReceiveSession> accepting = listener.acceptReceiverAsync(WAIT);
        peer.receive(128, 800).dial(listener.address(), new byte[] {'R', 'D', 'M', 'A', 1, 1, 0});
        ReceiveSession session = await(accepting);
        Region memory = stage.server.node().allocate(200);
        await(session.configureAsync(memory, 200));
        for (int i = 0; i < 150; i++) {
            session.queue(memory.slice(i, 1), (_, _) -> {}, Duration.ZERO);
            peer.poll();
        }
        assertThat(peer.heard).hasSize(96);

        peer.heard.clear();
        peer.send(new byte[1]);
        assertThat(peer.next()).hasSize(54 * Long.BYTES);
        await(session.closeAsync());
        await(memory.closeAsync());
    }

    @Test
    void aCompletionThatThrowsABareThrowableAbortsItsSessionAndTheOthersAreStillCalled() throws Exception {
        CompletableFuture<ReceiveSession> accepting = listener.acceptReceiverAsync(WAIT);
        peer.receive(128, 800).dial(listener.address(), new byte[] {'R', 'D', 'M', 'A', 1, 1, 0});
        ReceiveSession session = await(accepting);
        Region memory = stage.server.node().allocate(3);
        await(session.configureAsync(memory, 3));
        List<Boolean> successes = new ArrayList<>();
        for (int i = 0; i < 3; i++) {
            session.queue(
                    memory.slice(i, 1),
                    (failure, _) -> {
                        successes.add(failure == null);
                        Sneaky.raise(stage.sim.world().inject(new Throwable("bare")));
                    },
                    Duration.ZERO);
        }
        peer.next();
        peer.send(new byte[1]);
        assertThat(await(session.ended())).hasMessageContainingAll("a completion threw", "bare");
        assertThat(successes).containsExactly(true, false, false);
        await(session.closeAsync());
        await(memory.closeAsync());
    }

    @Test
    void aCreditWithoutAReceiveEndsAtTheDeadline() throws Exception {
        CompletableFuture<SendSession> accepting = listener.acceptSenderAsync(WAIT);
        peer.dial(listener.address(), new byte[] {'R', 'D', 'M', 'A', 1, 1, 1});
        SendSession session = await(accepting);
        await(session.configureAsync(1, 1));
        session.acquire(Duration.ZERO).queue(1);
        peer.send(new byte[] {0, 0, 0, 0, 0, 0, 0, 1});
        assertThat(await(session.ended())).hasMessageContaining("peer-timeout");
        session.abort();
        await(session.closeAsync());
    }
}
