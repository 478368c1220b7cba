package dev.hawser.testkit.sim.rdma;

import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.internal.fabric.WorkStatus;
import dev.hawser.testkit.sim.os.World;

/**
 * The sending half of a reliable connection: transmission, go-back-N, and the two retry counters. A send's memory has to
 * stay as it was until the peer's device has acknowledged it, since any retransmission reads it again.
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
    private final int mtu;
    private final boolean retriesForEver;
    private int nextPsn;
    private int transmitted;
    private int retries;
    private int rnrRetries;
    private long deadlineNs;
    private boolean fetching;
    private boolean timing;

    Requester(SimQueuePair queuePair, WorkQueue queue, World world, Path path, Transition.ReadyToSend attributes) {
        this.queuePair = queuePair;
        this.queue = queue;
        this.world = world;
        this.attributes = attributes;
        this.mtu = path.attributes().mtu();
        this.nextPsn = attributes.psn();
        this.retriesForEver = attributes.retryCount() == ENDLESS
                && path.port().device().profile().software();
    }

    void posted(Request request) {
        request.psn = nextPsn;
        nextPsn = Packet.psnAfter(nextPsn, request.length, mtu);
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
        if (transmitted == 0) {
            restartTimer();
        }
        for (; transmitted < queue.active.size(); transmitted++) {
            Request request = queue.active.get(transmitted);
            if (!request.isMapped()) {
                if (transmitted == 0) {
                    fail(WorkStatus.LOCAL_PROTECTION);
                }
                return;
            }
            checkUntouched(request);
            queuePair.emit(new Packet.Send(request.psn, mtu, request.bytes));
        }
    }

    private void checkUntouched(Request request) {
        if (request.isMapped() && request.changedSinceSnapshot()) {
            world.violation(queue, "the bytes of send " + Long.toHexString(request.workId) + " changed while posted");
        }
    }

    void answered(Packet answer) {
        int index = 0;
        while (index < queue.active.size() && queue.active.get(index).psn != answer.psn()) {
            index++;
        }
        if (index == queue.active.size()) {
            return;
        }
        confirm(answer instanceof Packet.Ack ? index + 1 : index);
        switch (answer) {
            case Packet.Refusal refusal -> fail(refusal.status());
            case Packet.Gap _ -> retry();
            case Packet.NotReady notReady -> pause(notReady.rnrTimer());
            default -> {
                if (transmitted < queue.active.size()) {
                    fetchAfter(FETCH_NS);
                }
            }
        }
    }

    private void confirm(int count) {
        for (int i = 0; i < count; i++) {
            Request request = queue.active.getFirst();
            checkUntouched(request);
            queue.finish(WorkStatus.SUCCESS, world.random().nextInt(), request.has(QueuePairHandle.SIGNALLED));
            transmitted = Math.max(0, transmitted - 1);
            retries = 0;
            rnrRetries = 0;
            restartTimer();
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
        if (queue.active.isEmpty() || transmitted == 0) {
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
        queue.fail(status);
        queuePair.enterError();
    }
}
