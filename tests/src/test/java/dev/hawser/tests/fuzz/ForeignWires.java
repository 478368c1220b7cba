package dev.hawser.tests.fuzz;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.hawser.Counter;
import dev.hawser.internal.text.Addresses;
import dev.hawser.interop.ceph.CephListener;
import dev.hawser.interop.ceph.CephMessenger;
import dev.hawser.interop.easyrdma.EasyRdma;
import dev.hawser.interop.easyrdma.SendSession;
import dev.hawser.interop.easyrdma.Session;
import dev.hawser.interop.easyrdma.SessionListener;
import dev.hawser.testkit.sim.rdma.Profile;
import dev.hawser.tests.interop.HandCeph;
import dev.hawser.tests.interop.HandEnd;
import dev.hawser.tests.interop.Stage;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** The fuzz targets of Ceph's and easyRDMA's wires. An input's first byte says how far a valid handshake goes before the rest. */
final class ForeignWires {
    private static final Duration WAIT = Duration.ofSeconds(15);
    private static final byte[] SENDS = {'R', 'D', 'M', 'A', 1, 1, 0};
    private static final byte[] RECEIVES = {'R', 'D', 'M', 'A', 1, 1, 1};

    private ForeignWires() {}

    static List<byte[]> cephSeeds() {
        byte[] record = "0000:00000011:00000abc:00000000:00000000000000000000ffffc0000201\0".getBytes(US_ASCII);
        return List.of(
                new byte[] {3, 1, 'x', 0},
                Samples.join(List.of(new byte[] {0, 65}, record)),
                Samples.join(List.of(new byte[] {1, 65}, record)),
                new byte[] {2, 1, 'x'});
    }

    static List<byte[]> easyRdmaSeeds() {
        return List.of(
                new byte[] {2, 8, 0, 0, 0, 0, 0, 0, 0, 9},
                new byte[] {3, 2, 'h', 'i', 0},
                Samples.join(List.of(new byte[] {0, 7}, RECEIVES)),
                Samples.join(List.of(new byte[] {1, 7}, SENDS)));
    }

    /** The pieces go to the socket before the first record, the last or none; or they are SENDs. Returns the bytes that arrived. */
    static long ceph(int step, List<byte[]> pieces) throws Exception {
        try (Stage stage = new Stage(1, Profile.MLX5)) {
            CephListener listener =
                    CephMessenger.on(stage.server.node()).withBufferSize(1024).listen(Stage.SERVER);
            HandCeph peer = new HandCeph(stage);
            if (step > 0) {
                var _ = step == 1 ? peer.greet() : peer.connect();
            }
            for (byte[] piece : pieces) {
                if (step == 3) {
                    peer.end.send(piece);
                } else {
                    peer.write(piece);
                }
            }
            peer.end.close();
            stage.await(listener.closeAsync());
            return finish(stage, Counter.BYTES_RECEIVED);
        }
    }

    /** The first piece is a request's or an accept's private data; or the pieces are credits, or messages. Returns the messages sent. */
    static long easyRdma(int step, List<byte[]> pieces) throws Exception {
        try (Stage stage = new Stage(1, Profile.MLX5)) {
            EasyRdma easy = EasyRdma.on(stage.server.node());
            HandEnd peer = HandEnd.on(stage, stage.clientHost).receive(100, 800);
            byte[] first = Arrays.copyOf(pieces.isEmpty() ? new byte[0] : pieces.getFirst(), 56);
            SessionListener listener = stage.await(easy.listenAsync(Stage.SERVER));
            CompletableFuture<? extends Session> opening = step % 2 == 0
                    ? listener.acceptSenderAsync(WAIT)
                    : easy.connectReceiverAsync(Addresses.format(peer.listen()), WAIT);
            var _ = step % 2 == 0
                    ? peer.dial(listener.address(), step == 0 ? first : RECEIVES)
                    : peer.accept(step == 1 ? first : SENDS);
            if (stage.await(opening.handle((_, error) -> error == null))) {
                use(stage, opening.resultNow(), peer, pieces);
            }
            peer.close();
            stage.await(listener.closeAsync());
            return finish(stage, Counter.MESSAGES_SENT);
        }
    }

    private static void use(Stage stage, Session session, HandEnd peer, List<byte[]> pieces) throws Exception {
        stage.await(session.configureAsync(64, 4));
        if (session instanceof SendSession sender) {
            sender.acquire(Duration.ZERO).queue(9);
            sender.acquire(Duration.ZERO).queue(64);
        }
        for (byte[] piece : pieces) {
            peer.send(piece);
        }
        session.abort();
        stage.await(session.closeAsync());
    }

    private static long finish(Stage stage, Counter counter) {
        stage.awaitBaseline(stage.server);
        stage.finish();
        return stage.server.node().count(counter);
    }
}
