package dev.hawser.interop.easyrdma;

import dev.hawser.Option;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * A listening RDMA-CM port, which the node owns. Thread-safe: calls of {@code accept} are served oldest first, and one
 * whose timeout passes fails with {@link EasyRdmaException.Reason#TIMEOUT}. A peer's request waits until an
 * {@code accept} takes it, for at most {@link Option#HANDSHAKE_TIMEOUT}, and is refused if {@link Option#ACCEPT_QUEUE}
 * requests are waiting already. An {@code accept} that takes an incompatible request refuses it and fails with the
 * reason. No failure of an {@code accept} harms the listener.
 */
public interface SessionListener extends AutoCloseable {
    /** Returns the bound address, with the port that the system chose if 0 was asked for. */
    InetSocketAddress address();

    /**
     * Waits for a peer that receives. A peer whose request arrives in time then has the handshake-timeout to
     * finish connecting.
     */
    SendSession acceptSender(Duration timeout) throws EasyRdmaException, InterruptedException;

    /** Like {@link #acceptSender}, for a peer that sends. */
    ReceiveSession acceptReceiver(Duration timeout) throws EasyRdmaException, InterruptedException;

    /** Like {@link #acceptSender}, without waiting. Cancelling the future withdraws the call. */
    CompletableFuture<SendSession> acceptSenderAsync(Duration timeout);

    /** Like {@link #acceptReceiver}, without waiting. Cancelling the future withdraws the call. */
    CompletableFuture<ReceiveSession> acceptReceiverAsync(Duration timeout);

    /**
     * Cancels the waiting calls, and returns once the port is free. Sessions outlive the listener. On a loop thread it
     * only starts the close.
     */
    @Override
    void close();

    /** Starts {@link #close}, and completes when it is done. */
    CompletableFuture<Void> closeAsync();
}
