package dev.hawser.tests.sim;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Option;
import java.util.ArrayList;
import java.util.List;

/** One end of a connection between rude applications: what it holds, and whether it had cause to end. */
final class RudeEnd {
    /** How much later than the engine the application may see a stream's last progress, or an abort. */
    private static final long SLACK_NS = 2_000_000_000;

    final RudeWorkload workload;
    final RudeNode node;
    final Connection connection;
    final List<RudeStream> streams = new ArrayList<>();
    private final Model model;
    private final String name;
    private final long peerTimeoutNs;
    private RudeEnd peer;
    private String firstFailure;
    private HawserException error;
    private boolean ended;
    private boolean hadCause;
    private long abortableUntilNs = -1;

    RudeEnd(RudeWorkload workload, RudeNode node, Connection connection, String name, int streamCount) {
        this.workload = workload;
        this.node = node;
        this.connection = connection;
        this.model = node.member.model;
        this.name = node + "/" + name;
        this.peerTimeoutNs = node.member.options.get(Option.PEER_TIMEOUT).toNanos();
        for (int id = 0; id < streamCount; id++) {
            streams.add(new RudeStream(this, id));
        }
        node.add(this);
        model.onOutcome(this, connection.closed(), (_, cause) -> ended(cause));
    }

    void pairWith(RudeEnd other) {
        peer = other;
        other.peer = this;
    }

    RudeEnd peer() {
        return peer;
    }

    RudeStream stream(int id) {
        return streams.get(id);
    }

    /** Returns what the connection ended with, or null. */
    HawserException error() {
        return error;
    }

    boolean hasEnded() {
        return ended;
    }

    /** Returns whether either end has seen the connection fail. */
    boolean hasFailed() {
        return firstFailure != null || peer.firstFailure != null;
    }

    /** Returns no more than the payload that has arrived and that the application has not finished with. */
    long unfinishedBytes() {
        long bytes = connection.count(Counter.BYTES_RECEIVED);
        for (RudeStream stream : streams) {
            bytes -= stream.finishedBytes() + stream.peer().replyBytes();
        }
        return Math.max(0, bytes);
    }

    /**
     * Returns no more than the payload that was accepted and is not confirmed. Confirmations say nothing of replies, or
     * of part of a message, so it also looks at how much has not even left.
     */
    long unconfirmedBytes() {
        long unconfirmed = 0;
        long unsent = -connection.count(Counter.SHM_BYTES_SENT)
                - connection.count(Counter.RDMA_BYTES_SENT)
                - connection.count(Counter.TCP_BYTES_SENT);
        for (RudeStream stream : streams) {
            unconfirmed += stream.bytesBehindFirstUnconfirmed();
            unsent += stream.sentBytes() + stream.awaitedReplyBytes();
        }
        return Math.max(unconfirmed, unsent);
    }

    /** Returns whether a reader that stalls for ever may have kept this connection still for {@code peer-timeout}. */
    boolean mayBeAborted() {
        return model.world.nowNs() <= Math.max(abortableUntilNs, peer.abortableUntilNs) || isStuck();
    }

    /** Notes that a reader is about to finish with a message, which may be one that an abort has set free. */
    void beforeFinishing() {
        if (isStuck()) {
            abortableUntilNs = model.world.nowNs() + SLACK_NS;
        }
    }

    private boolean isStuck() {
        if (workload.hasStallingReader()) {
            long sinceNs = model.world.nowNs() - peerTimeoutNs + SLACK_NS;
            for (RudeStream stream : streams) {
                if (stream.isStuckSince(sinceNs) || stream.peer().isStuckSince(sinceNs)) {
                    return true;
                }
            }
        }
        return false;
    }

    /** Lets the connection end in any way, for a test that ends it on purpose. */
    void excuse() {
        hadCause = true;
    }

    /** Notes an error that only the connection's end can explain. {@link #verify} checks that it did end with cause. */
    void failed(String operation, HawserException cause) {
        model.world.log(this, operation + " fails with", cause);
        if (!hasFailed() && !isExcused() && !mayBeAborted()) {
            model.world.violation(this, operation + " failed without cause: " + cause);
        }
        if (firstFailure == null) {
            firstFailure = operation + " failed with " + cause;
        }
    }

    /** Checks the outcome, once nothing more is owed. */
    void verify() {
        if (firstFailure != null && !isExcused()) {
            model.world.violation(
                    this, firstFailure + ", but neither end was aborted for holding a reserve while others waited");
        }
        streams.forEach(RudeStream::verify);
    }

    private boolean isExcused() {
        return hadCause || peer.hadCause;
    }

    private void ended(HawserException cause) {
        ended = true;
        error = cause;
        workload.progressed();
        if (cause == null) {
            if (!isExcused()) {
                model.world.violation(this, "ended cleanly, though nobody closed it");
            }
            return;
        }
        hadCause |= cause instanceof HawserException.Limit
                && cause.getMessage().contains("memory-limit")
                && !node.isRoomy()
                && mayBeAborted()
                && othersMayWait();
        failed("the connection", cause);
        // Drops the unread messages, which would otherwise stay readable and count against the node.
        connection.abort();
    }

    /** The holder is one busy direction of a stream, so a waiter is a second, which may have been served by now. */
    private boolean othersMayWait() {
        long sinceNs = model.world.nowNs() - SLACK_NS;
        return node.ends.stream()
                        .flatMap(end -> end.streams.stream())
                        .mapToInt(stream -> (stream.wasBusySince(sinceNs) ? 1 : 0)
                                + (stream.peer().wasBusySince(sinceNs) ? 1 : 0))
                        .sum()
                > 1;
    }

    @Override
    public String toString() {
        return name;
    }
}
