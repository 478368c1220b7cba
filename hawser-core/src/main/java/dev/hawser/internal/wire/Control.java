package dev.hawser.internal.wire;

import dev.hawser.TransportMode;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Optional;
import java.util.UUID;

/** The frames that set up and end connections and paths. They are rare, so they are ordinary objects. */
public sealed interface Control {
    /**
     * Each end's first frame. In the server's, both versions are the one that it chose.
     *
     * @param features bits that an end ignores unless it knows them
     * @param rails how many RDMA paths the sender has addresses for
     * @param incarnation drawn at random when the sender's node opened, and incremented for each named link that it
     *     opens, so that the peer can detect a restart
     * @param resumeAttempt 0 for a new connection; otherwise it counts the client's attempts to replace the socket of
     *     the connection whose id is {@code resumes}
     * @param link the name of a peer's link, or empty
     */
    record Hello(
            int minVersion,
            int maxVersion,
            long features,
            TransportMode mode,
            int maxMessageSize,
            int window,
            int streams,
            int rails,
            long incarnation,
            UUID nonce,
            int resumeAttempt,
            UUID resumes,
            String name,
            String link)
            implements Control {
        /** The sender is willing to carry on when a path dies. */
        public static final long FAILOVER = 1;

        /** The sender has a secret, so proofs follow the hellos. */
        public static final long SECRET = 2;

        /** The sender wants queue pairs connected through RDMA-CM. */
        public static final long CM = 4;

        /** The sender is content with a secret that admits, and does not encrypt. */
        public static final long CLEAR = 8;

        public boolean hasSecret() {
            return (features & SECRET) != 0;
        }
    }

    /** An HMAC-SHA256 over both hellos, in hex. */
    record Proof(String mac) implements Control {}

    /**
     * A frame about one attempt to set up an RDMA path. Attempts are numbered from 1, so that a late frame is not
     * mistaken for part of a later attempt.
     */
    sealed interface AboutPath extends Control {
        int rail();

        int attempt();
    }

    /** The client has a queue pair ready. {@code token} is what the server's probe must carry. */
    record Offer(int rail, int attempt, long token, Endpoint endpoint) implements AboutPath {}

    /**
     * The server has a queue pair for the offered one.
     *
     * @param token what the client's probe must carry, and its connect request if there is one
     * @param cm where RDMA-CM listens; empty if the server's queue pair is connected already
     */
    record Answer(int rail, int attempt, long token, Endpoint endpoint, Optional<InetSocketAddress> cm)
            implements AboutPath {}

    /** The first frame each way on a new queue pair. */
    record Probe(int rail, int attempt, long token) implements AboutPath {}

    /**
     * The second frame each way, padded to {@code length} bytes in all, so that it fills a packet of the path's MTU.
     */
    record FullProbe(int rail, int attempt, int length) implements AboutPath {}

    /** From the client: all probes have crossed the queue pair. From the server: the path is confirmed. */
    record PathUp(int rail, int attempt) implements AboutPath {}

    /** The attempt has failed, or the path that it set up has died. {@code lasting} means: do not try again. */
    record PathDown(int rail, int attempt, boolean lasting, String reason) implements AboutPath {}

    /** The sender lacks room for the attempt's queue pair. That is no failure: the client offers again when there is need. */
    record Park(int rail, int attempt, String reason) implements AboutPath {}

    /** From the server of a parked connection that requires RDMA: it has data to send. */
    record Wake(int rail, int attempt) implements AboutPath {}

    /**
     * The sender's last frame, with its final acknowledgements.
     *
     * @param answeredAll whether every request that its application took has had its answer, so that no open call has run
     */
    record Close(Cause cause, String reason, List<Receipt> receipts, boolean answeredAll) implements Control {
        public Close {
            receipts = List.copyOf(receipts);
        }

        public Close(Cause cause, String reason, List<Receipt> receipts) {
            this(cause, reason, receipts, false);
        }
    }

    /** Says how far a log has arrived. {@code received} is the low 32 bits of that position. */
    record Receipt(int log, int received) {}

    /** On a named link that tries no RDMA: the sender has kept this connection through the tie-break. */
    record Ready() implements Control {}

    /** A frame about the set-up of shared memory, which is tried once, before RDMA. */
    sealed interface AboutShm extends Control {}

    /**
     * The client listens on a Unix socket, whose name both ends derive from the hellos.
     *
     * @param inFolder whether the socket is a file in the {@code shm-folder}
     * @param otherUsers whether the client shares memory with other users
     * @param serverToken what the server must send over that socket
     * @param clientToken what the client answers there
     */
    record ShmOffer(boolean inFolder, boolean otherUsers, UUID serverToken, UUID clientToken) implements AboutShm {}

    /** From the server: each end has mapped the other's ring, and the connection is open. */
    record ShmUp() implements AboutShm {}

    /** The sender cannot share memory, so the connection goes on to its other transports. */
    record ShmDown(String reason) implements AboutShm {}

    /** Why a connection ends. */
    enum Cause {
        /** Everything that the sender sent was acknowledged. */
        DONE(0),
        ABORTED(1),
        REFUSED(2),
        PROTOCOL(3),
        RDMA_UNAVAILABLE(4);

        final int code;

        Cause(int code) {
            this.code = code;
        }
    }
}
