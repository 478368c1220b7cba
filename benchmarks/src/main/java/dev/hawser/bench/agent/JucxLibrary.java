package dev.hawser.bench.agent;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.openucx.jucx.ucp.UcpEndpoint;
import org.openucx.jucx.ucp.UcpEndpointParams;
import org.openucx.jucx.ucp.UcpListenerParams;
import org.openucx.jucx.ucp.UcpRequest;

/**
 * JUCX, with tagged messages on a worker that needs no locks. The lasting connection does without error handling, which
 * would rule out some of UCX's protocols. The brief ones need it, or the server would never learn that they have gone.
 */
final class JucxLibrary implements Library {
    /** The tag of a message on the newest brief connection. */
    private static final long BRIEF = 1;

    private final JucxEnd end;
    private final Exchange exchange = new Exchange();
    private final Deque<UcpEndpoint> gone = new ArrayDeque<>();
    private @Nullable InetSocketAddress server;
    private @Nullable InetSocketAddress from;
    private @Nullable UcpEndpoint lasting;
    private @Nullable UcpEndpoint brief;

    JucxLibrary(boolean spin) {
        end = new JucxEnd(spin);
    }

    @Override
    public int serve(InetAddress local) {
        int port = end.worker
                .newListener(new UcpListenerParams()
                        .setSockAddr(new InetSocketAddress(local, 0))
                        .setConnectionHandler(request -> {
                            UcpEndpointParams accepted = new UcpEndpointParams().setConnectionRequest(request);
                            if (lasting == null) {
                                lasting = end.worker.newEndpoint(accepted);
                            } else {
                                brief = end.worker.newEndpoint(accepted.setPeerErrorHandlingMode()
                                        .setErrorHandler((failed, _, _) -> gone.add(failed)));
                            }
                        }))
                .getAddress()
                .getPort();
        Thread.ofPlatform().daemon().start(() -> {
            try {
                answerForEver();
            } catch (Exception e) {
                Agent.die(e);
            }
        });
        return port;
    }

    @Override
    public void dial(InetAddress local, InetSocketAddress to) throws Exception {
        server = to;
        from = new InetSocketAddress(local, 0);
        lasting = end.worker.newEndpoint(toServer());
        var _ = run("latency", 64, 0);
    }

    @Override
    public Outcome run(String test, int size, long nanos) throws Exception {
        if (test.equals("connect")) {
            return Outcome.repeating(nanos, () -> connectCallAndClose(size));
        }
        UcpEndpoint to = Objects.requireNonNull(lasting);
        CompletableFuture<Outcome> outcome = exchange.begin(test.equals("stream"), size, nanos);
        while (!outcome.isDone()) {
            UcpRequest answer = end.arrived();
            if (answer != null) {
                int length = (int) answer.getRecvSize();
                if (Checker.touches(length)) {
                    Checker.touch(end.message(length));
                }
                exchange.onAnswer(end.stampAt(0), end.stampAt(length - Long.BYTES), length);
                end.release();
            } else if (exchange.maySend() && end.canSend()) {
                end.send(to, 0, exchange.next(), size);
            } else {
                end.progress();
            }
        }
        return outcome.resultNow();
    }

    private UcpEndpointParams toServer() {
        return new UcpEndpointParams().setSocketAddress(server).setLocalSocketAddress(from);
    }

    private void connectCallAndClose(int size) throws Exception {
        UcpEndpoint endpoint = end.worker.newEndpoint(toServer().setPeerErrorHandlingMode());
        end.send(endpoint, BRIEF, Checker.ECHO, size);
        while (end.arrived() == null) {
            end.progress();
        }
        if (end.stampAt(0) != Checker.ECHO) {
            throw new IllegalStateException("a call got a wrong reply");
        }
        end.release();
        end.await(endpoint.closeNonBlockingFlush());
    }

    private void answerForEver() throws Exception {
        Checker checker = new Checker();
        while (true) {
            UcpRequest request = end.arrived();
            if (!gone.isEmpty()) {
                end.await(gone.remove().closeNonBlockingForce());
            } else if (request == null) {
                end.progress();
            } else {
                answer(request, checker);
                end.release();
            }
        }
    }

    private void answer(UcpRequest request, Checker checker) throws Exception {
        int size = (int) request.getRecvSize();
        long stamp = end.stampAt(0);
        UcpEndpoint to = Objects.requireNonNull(request.getSenderTag() == BRIEF ? brief : lasting);
        if (request.getSenderTag() != BRIEF) {
            checker.check(stamp, end.stampAt(size - Long.BYTES));
        }
        if ((stamp & Checker.WHOLE) != 0) {
            Checker.checkWhole(end.message(size));
        }
        if (Checker.touches(size)) {
            Checker.touch(end.message(size));
        }
        if ((stamp & Checker.ECHO) != 0) {
            end.await(end.echo(to, size));
        } else if ((stamp & Checker.CONFIRM) != 0) {
            end.send(to, 0, stamp, Checker.CONFIRMATION);
        }
    }
}
