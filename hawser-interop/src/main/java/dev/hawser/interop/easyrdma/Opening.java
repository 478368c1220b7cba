package dev.hawser.interop.easyrdma;

import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.Fabric;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.handshake.HostNames;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.rdma.CmRequest;
import dev.hawser.internal.rdma.ForeignCm;
import dev.hawser.internal.rdma.RdmaUnavailableException;
import dev.hawser.internal.text.Addresses;
import dev.hawser.internal.text.Units;
import dev.hawser.interop.easyrdma.EasyRdmaException.Reason;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Optional;

/** A session's way through RDMA-CM, from either side, under one deadline. */
final class Opening {
    private final SessionLink link;
    private final Timer deadline;
    private long timeoutNs;
    private boolean dialling;

    Opening(SessionLink link) {
        this.link = link;
        this.deadline = link.timer(() -> fail(Reason.TIMEOUT, "it did not answer within " + Units.time(timeoutNs)));
    }

    /** From any thread. */
    void dial(long withinNs) {
        Fabric fabric = link.loop().fabric();
        long deadlineNs = Timer.deadline(fabric.nanoTime(), withinNs);
        link.later(() -> {
            dialling = true;
            timeoutNs = withinNs;
            deadline.at(deadlineNs);
            var _ = HostNames.resolve(fabric, link.remote)
                    .whenComplete((found, error) -> link.later(() -> {
                        if (error instanceof HawserException unknown) {
                            link.end(Errors.of(unknown));
                        } else {
                            attempt(() -> dial(found));
                        }
                    }));
        });
    }

    void accept(CmRequest request) {
        timeoutNs = link.options.get(Option.HANDSHAKE_TIMEOUT).toNanos();
        deadline.after(timeoutNs);
        link.local = request.localAddress();
        attempt(() ->
                request.accept(link.openQueuePair(request.localAddress().getAddress()), link.direction.privateData()));
    }

    void onEvent(CmEvent event) {
        switch (event.kind()) {
            case CONNECT_RESPONSE, ESTABLISHED -> {
                if (dialling) {
                    link.local = event.id().localAddress();
                    link.direction.judge(event.data(), link.peer()).ifPresent(link::end);
                } else {
                    finish();
                }
            }
            case REJECTED -> {
                if (dialling && link.direction.isEchoedBy(event.data())) {
                    link.end(link.direction.clash(link.peer()));
                } else if (!dialling || !ForeignCm.isStale(event)) {
                    fail(Reason.REFUSED, ForeignCm.describe(event));
                }
            }
            case ADDR_ERROR, ROUTE_ERROR, UNREACHABLE, CONNECT_ERROR, DISCONNECTED ->
                fail(Reason.UNREACHABLE, ForeignCm.describe(event));
            default -> {}
        }
    }

    void fail(Reason reason, String why) {
        link.end(new EasyRdmaException(reason, "could not connect with " + link.peer() + ": " + why));
    }

    private interface Step {
        void run() throws FabricException, RdmaUnavailableException;
    }

    private void attempt(Step step) {
        try {
            step.run();
        } catch (FabricException e) {
            link.end(Errors.of("could not connect with " + link.peer(), e));
        } catch (RdmaUnavailableException e) {
            fail(e.isShortage() ? Reason.LIMIT : Reason.INVALID_ADDRESS, e.reason());
        }
    }

    private void dial(InetSocketAddress to) throws FabricException, RdmaUnavailableException {
        Optional<InetAddress> chosen = Addresses.literal(link.options.get(Option.FROM));
        InetAddress from =
                chosen.isPresent() ? chosen.get() : link.loop().fabric().sourceFor(to.getAddress());
        link.remote = to;
        ForeignCm.dial(link.openQueuePair(from), from, to, link.direction.privateData(), this::finish);
    }

    private void finish() {
        deadline.cancel();
        link.onConnected();
    }
}
