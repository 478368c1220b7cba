package dev.hawser.interop.easyrdma;

import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.interop.easyrdma.EasyRdmaException.Reason;
import dev.hawser.spi.verbs.ConnectRequest;
import dev.hawser.spi.verbs.Entry;
import dev.hawser.spi.verbs.Text;
import dev.hawser.spi.verbs.WireException;
import dev.hawser.spi.verbs.WireQueuePair;
import java.net.InetAddress;
import java.net.InetSocketAddress;

/** Connects a session through RDMA-CM, as client or as server, under one deadline. */
final class Opening implements WireQueuePair.CmEvents {
    private interface Step {
        void run() throws WireException, HawserException;
    }

    private final SessionLink link;
    private final Entry.Alarm deadline;
    private long timeoutNs;
    private boolean dialling;

    Opening(SessionLink link) {
        this.link = link;
        this.deadline = link.alarm(() -> fail(Reason.TIMEOUT, "it did not answer within " + Text.time(timeoutNs)));
    }

    /** Resolves the peer's name and connects. Any thread may call this. */
    void dial(long withinNs) {
        long deadlineNs = link.host().deadlineNs(withinNs);
        link.later(() -> {
            dialling = true;
            timeoutNs = withinNs;
            deadline.at(deadlineNs);
            var _ = link.host()
                    .resolve(link.remote)
                    .whenComplete((found, error) -> link.later(() -> {
                        if (error instanceof HawserException unknown) {
                            link.end(Errors.of(unknown));
                        } else {
                            attempt(() -> dial(found));
                        }
                    }));
        });
    }

    void accept(ConnectRequest request) {
        timeoutNs = link.host().nanos(Option.HANDSHAKE_TIMEOUT);
        deadline.after(timeoutNs);
        link.local = request.localAddress();
        attempt(() -> link.openQueuePair(request.localAddress().getAddress())
                .accept(request, link.direction.privateData(), this));
    }

    @Override
    public void onAccepted(byte[] data, InetSocketAddress local) {
        if (link.isConnecting()) {
            link.local = local;
            link.direction.judge(data, link.peer()).ifPresent(link::end);
        }
    }

    @Override
    public void onEstablished() {
        if (link.isConnecting()) {
            deadline.cancel();
            link.onConnected();
        }
    }

    @Override
    public void onRejected(byte[] data, String description) {
        if (link.isConnecting() && dialling && link.direction.isEchoedBy(data)) {
            link.end(link.direction.clash(link.peer()));
        } else if (link.isConnecting()) {
            fail(Reason.REFUSED, description);
        }
    }

    @Override
    public void onUnreachable(String description) {
        if (link.isConnecting()) {
            fail(Reason.UNREACHABLE, description);
        }
    }

    @Override
    public void onDisconnected(String description) {
        if (link.isConnecting()) {
            fail(Reason.UNREACHABLE, description);
        } else {
            link.onDisconnected();
        }
    }

    void fail(Reason reason, String why) {
        link.end(new EasyRdmaException(reason, "could not connect with " + link.peer() + ": " + why));
    }

    private void attempt(Step step) {
        try {
            step.run();
        } catch (WireException e) {
            link.end(Errors.of("could not connect with " + link.peer(), e));
        } catch (HawserException e) {
            fail(
                    e instanceof HawserException.Limit ? Reason.LIMIT : Reason.INVALID_ADDRESS,
                    String.valueOf(e.getMessage()));
        }
    }

    private void dial(InetSocketAddress to) throws WireException, HawserException {
        InetAddress from = link.host().sourceFor(to.getAddress());
        link.remote = to;
        link.openQueuePair(from).dial(from, to, link.direction.privateData(), this);
    }
}
