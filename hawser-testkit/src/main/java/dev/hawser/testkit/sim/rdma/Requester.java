package dev.hawser.testkit.sim.rdma;

import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.internal.fabric.WorkStatus;
import dev.hawser.testkit.sim.os.World;
import dev.hawser.testkit.sim.rdma.Request.Opcode;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The sending half of a reliable connection: transmission, go-back-N, and the two retry counters. A send's memory has
 * to stay as it was until the peer's device has acknowledged it, since any retransmission reads it again.
 */
final class Requester {
    private static final long FETCH_NS = 1_000;
    private static final long ACK_TIMEOUT_UNIT_NS = 4_096;
    private static final long RNR_UNIT_NS = 10_000;
    private static final int ENDLESS = 7;

    private final SimQueuePair queuePair;
    private final WorkQueue queue;
    private final World world;
    private final Transition.ReadyToSend attributes;
    private final Port port;
    /**
     * The requests that the peer has not acknowledged, oldest first. Unlike the work queue, this keeps an iWARP WRITE
     * that has already completed locally.
     */
    private final List<Request> unconfirmed = new ArrayList<>();

    private final int mtu;
    private final boolean retriesForEver;
    private int nextPsn;
    private int transmitted;
    private int retries;
    private int rnrRetries;
    private long deadlineNs;
    private boolean fetching;
    private boolean timing;
    private boolean askedAgain;

    Requester(SimQueuePair queuePair, WorkQueue queue, World world, Path path, Transition.ReadyToSend attributes) {
        this.queuePair = queuePair;
        this.queue = queue;
        this.world = world;
        this.attributes = attributes;
        this.port = path.port();
        this.mtu = path.attributes().mtu();
        this.nextPsn = attributes.psn();
        this.retriesForEver = attributes.retryCount() == ENDLESS
                && path.port().device().profile().software();
    }

    int readsIssued() {
        return attributes.readsIssued();
    }

    void posted(Request request) {
        if (!request.isLocal()) {
            request.psn = nextPsn;
            nextPsn = Packet.psnAfter(nextPsn, request.length, mtu);
        }
        unconfirmed.add(request);
        fetchAfter(world.latencyNs(FETCH_NS));
    }

    private void fetchAfter(long delayNs) {
        if (!fetching) {
            fetching = true;
            world.hardwareAfter(delayNs, this::transmit);
        }
    }

    private void transmit() {
        fetching = false;
        if (queuePair.hasFailed()) {
            return;
        }
        if (transmitted == 0) {
            restartTimer();
        }
        while (transmitted < unconfirmed.size() && transmit(unconfirmed.get(transmitted))) {
            transmitted++;
            completeWhatIsDone();
        }
    }

    /**
     * Returns false if the request has to wait, or has failed. A failure is reported only once the request is
     * the oldest.
     */
    private boolean transmit(Request request) {
        if (request.isLocal()) {
            request.done = request.done
                    || (request.binding != null
                            ? request.binding.window().bind(request.binding)
                            : Objects.requireNonNull(request.invalidated).invalidate(queuePair));
            if (!request.done && transmitted == 0) {
                fail(WorkStatus.WINDOW_BIND);
            }
            return request.done;
        }
        if (!request.done && !request.isMapped()) {
            if (transmitted == 0) {
                fail(WorkStatus.LOCAL_PROTECTION);
            }
            return false;
        }
        if (request.opcode == Opcode.READ) {
            int depth = attributes.readsIssued();
            if (readsOnTheWire() >= depth) {
                return false;
            }
            queuePair.emit(
                    new Packet.Read(request.psn, mtu, request.remoteAddress, request.remoteKey, request.length, depth));
            return true;
        }
        checkUntouched(request);
        if (request.opcode == Opcode.WRITE) {
            queuePair.emit(new Packet.Write(request.psn, mtu, request.remoteAddress, request.remoteKey, request.bytes));
            request.done = port.isIwarp(); // TCP has the bytes now, and resends them by itself.
        } else {
            queuePair.emit(new Packet.Send(request.psn, mtu, request.bytes));
        }
        return true;
    }

    private long readsOnTheWire() {
        return unconfirmed.subList(0, transmitted).stream()
                .filter(request -> request.opcode == Opcode.READ)
                .count();
    }

    private void checkUntouched(Request request) {
        if (!request.done && request.isMapped() && request.changedSinceSnapshot()) {
            world.violation(queue, "the bytes of send " + Long.toHexString(request.workId) + " changed while posted");
        }
    }

    void answered(Packet answer) {
        Request subject = sentAt(answer.psn());
        if (subject == null || !confirmBefore(subject)) {
            return;
        }
        switch (answer) {
            case Packet.Refusal refusal -> fail(refusal.status());
            case Packet.Gap _ -> retry();
            case Packet.NotReady notReady -> pause(notReady.rnrTimer());
            case Packet.Response response -> place(response.bytes().get(), subject);
            default -> {
                if (subject.opcode != Opcode.READ) {
                    proceed();
                }
            }
        }
    }

    private @Nullable Request sentAt(int psn) {
        for (Request request : unconfirmed) {
            if (request.isLocal()) {
                if (!request.done) {
                    return null;
                }
            } else if (request.psn == psn) {
                return request;
            }
        }
        return null;
    }

    /**
     * Confirms the requests before {@code subject}. Returns false if one is a READ, whose response must then have
     * been lost.
     */
    private boolean confirmBefore(Request subject) {
        while (unconfirmed.getFirst() != subject) {
            if (unconfirmed.getFirst().opcode == Opcode.READ) {
                if (!askedAgain) {
                    askedAgain = true;
                    retry();
                }
                return false;
            }
            confirmOldest();
        }
        return true;
    }

    private void place(byte[] bytes, Request read) {
        if (read.opcode != Opcode.READ || bytes.length != read.length) {
            return; // The response is for an earlier queue pair with this number.
        }
        if (!read.isMapped()) {
            fail(WorkStatus.LOCAL_PROTECTION);
            return;
        }
        if (read.length > 0 && !read.place(bytes)) {
            world.violation(
                    queue, "the destination of READ " + Long.toHexString(read.workId) + " was written while posted");
        }
        proceed();
    }

    private void proceed() {
        confirmOldest();
        if (transmitted < unconfirmed.size()) {
            fetchAfter(FETCH_NS);
        }
    }

    private void confirmOldest() {
        Request request = unconfirmed.removeFirst();
        if (request.opcode != Opcode.READ) {
            checkUntouched(request);
        }
        if (request.opcode != Opcode.SEND) {
            port.countOneSided(request.length);
        }
        request.done = true;
        transmitted = Math.max(0, transmitted - 1);
        retries = 0;
        rnrRetries = 0;
        askedAgain = false;
        completeWhatIsDone();
        restartTimer();
    }

    private void completeWhatIsDone() {
        // A local request never crosses the wire, so nothing else will confirm it.
        while (!unconfirmed.isEmpty() && unconfirmed.getFirst().isLocal() && unconfirmed.getFirst().done) {
            unconfirmed.removeFirst();
            transmitted = Math.max(0, transmitted - 1);
        }
        while (!queue.active.isEmpty() && queue.active.getFirst().done) {
            boolean signalled = queue.active.getFirst().has(QueuePairHandle.SIGNALLED);
            queue.finish(WorkStatus.SUCCESS, world.random().nextInt(), signalled);
        }
    }

    private void pause(int rnrTimer) {
        if (attributes.rnrRetryCount() != ENDLESS && rnrRetries++ == attributes.rnrRetryCount()) {
            fail(WorkStatus.RNR_RETRY_EXCEEDED);
        } else {
            transmitted = 0;
            fetchAfter(RNR_UNIT_NS << (rnrTimer == 0 ? 16 : rnrTimer / 2));
        }
    }

    private void retry() {
        if (!retriesForEver && retries++ == attributes.retryCount()) {
            fail(WorkStatus.RETRY_EXCEEDED);
        } else {
            transmitted = 0;
            fetchAfter(FETCH_NS);
        }
    }

    private void restartTimer() {
        deadlineNs = world.nowNs() + (ACK_TIMEOUT_UNIT_NS << attributes.ackTimeout());
        if (!timing && attributes.ackTimeout() != 0) {
            timing = true;
            world.hardwareAfter(deadlineNs - world.nowNs(), this::checkTimer);
        }
    }

    private void checkTimer() {
        timing = false;
        if (queuePair.hasFailed() || transmitted == 0) {
            return;
        }
        if (world.nowNs() < deadlineNs) {
            timing = true;
            world.hardwareAfter(deadlineNs - world.nowNs(), this::checkTimer);
        } else {
            retry();
        }
    }

    private void fail(int status) {
        // Report no error status for an iWARP WRITE, which has completed already, or for a READ refused on siw, which
        // gives no reason. The remaining requests are flushed.
        boolean siw = port.isIwarp() && port.device().profile().software();
        if (!unconfirmed.getFirst().done && !(siw && status == WorkStatus.REMOTE_ACCESS)) {
            queue.fail(status);
        }
        queuePair.enterError();
    }
}
