package dev.hawser.examples.ceph;

import dev.hawser.HawserException;
import dev.hawser.Node;
import dev.hawser.interop.ceph.CephListener;
import dev.hawser.interop.ceph.CephMessenger;
import dev.hawser.interop.ceph.CephStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.time.Duration;

/**
 * Passes the bytes of Ceph's RDMA clients to a daemon and back: {@code CephRelay LISTEN_ADDRESS DAEMON_ADDRESS}. Ceph checks the
 * address that a client dialled, so clients have to be redirected here rather than told of it.
 */
public final class CephRelay {
    private static final Duration DAY = Duration.ofDays(1);

    private final CephMessenger ceph;
    private final String daemon;

    /** Relays to the daemon at {@code host:port}. */
    public CephRelay(CephMessenger ceph, String daemon) {
        this.ceph = ceph;
        this.daemon = daemon;
    }

    /** Runs until it is killed. */
    public static void main(String[] args) throws Exception {
        try (Node node = Node.open()) {
            CephMessenger ceph = CephMessenger.on(node);
            new CephRelay(ceph, args[1]).serve(ceph.listen(args[0]));
        }
    }

    /** Serves clients until the listener is closed. */
    public void serve(CephListener listener) throws HawserException, InterruptedException {
        while (true) {
            try {
                CephStream client = listener.accept(DAY);
                Thread.startVirtualThread(() -> join(client));
            } catch (HawserException.Timeout _) {
                // A quiet day is no reason to stop.
            } catch (HawserException.Closed _) {
                return;
            }
        }
    }

    private void join(CephStream client) {
        try {
            CephStream server = ceph.connect(daemon);
            Thread.startVirtualThread(() -> copy(server, client));
            copy(client, server);
        } catch (HawserException | InterruptedException e) {
            System.err.println(client + " was dropped: " + e.getMessage());
            client.abort();
        }
    }

    /** Passes a close on as a close, and a failure as an abort. */
    private static void copy(CephStream from, CephStream to) {
        ByteBuffer bytes = ByteBuffer.allocate(CephMessenger.DEFAULT_BUFFER_SIZE);
        try {
            while (from.read(bytes.clear()) >= 0) {
                to.write(bytes.flip());
            }
            to.close();
        } catch (HawserException.Closed | ClosedChannelException _) {
            // The other direction has seen a close, and is passing it on.
        } catch (IOException _) {
            from.abort();
            to.abort();
        }
    }
}
