package dev.hawser.tests.sim;

import dev.hawser.Message;
import dev.hawser.Stream;
import dev.hawser.testkit.sim.os.World;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/** The model of one end of a stream: what it has sent and taken, and what the engine still owes it. */
final class RudeStream {
    /** How many messages a reader wants that never stalls. */
    static final int ALL = Integer.MAX_VALUE;

    /** A message, or a request and the size of its reply. A reply of the request's size is its echo. */
    static final class Sent {
        final long id;
        final int size;
        final int replySize;
        private long endOffset;
        private boolean answered;
        private boolean callerWaits;
        long deadlineNs = Long.MAX_VALUE;

        /** Makes a plain message if {@code replySize} is negative. */
        Sent(long id, int size, int replySize) {
            this.id = id;
            this.size = size;
            this.replySize = replySize;
        }

        boolean isRequest() {
            return replySize >= 0;
        }

        MemorySegment payload() {
            return Payloads.of(id, size);
        }

        boolean matches(Message message) {
            return message.segment().mismatch(payload()) < 0 && message.expectsReply() == isRequest();
        }

        /** The engine need not hand over a request whose caller has gone. */
        boolean isOptional(long nowNs) {
            return isRequest() && (!callerWaits || nowNs >= deadlineNs);
        }

        MemorySegment reply() {
            return Payloads.of(id, replySize);
        }

        @Override
        public String toString() {
            return (isRequest() ? "request #" : "message #") + id + " of " + size + " bytes";
        }
    }

    final RudeEnd end;
    final Stream api;
    final Model model;
    private final World world;
    private final int id;

    // What this end sends.
    private final List<Sent> sent = new ArrayList<>();
    private int unsent;
    private int callsOpen;
    private int answersOnTheWay;
    private int repliesTaken;
    private long movedAtNs;
    private long callEndedAtNs;

    // What this end receives.
    private int wanted;
    private int received;
    private int finished;
    private long finishedBytes;
    private long replyBytes;
    private long awaitedReplyBytes;

    RudeStream(RudeEnd end, int id) {
        this.end = end;
        this.id = id;
        this.api = end.connection.stream(id);
        this.model = end.node.member.model;
        this.world = model.world;
    }

    RudeStream peer() {
        return end.peer().stream(id);
    }

    /** Runs a step on one of the application's own threads, unless the run or the connection is over by then. */
    void later(long delayNs, Runnable step) {
        end.node.member.process().runAfter(delayNs, () -> {
            if (!end.workload.isOver() && end.error() == null) {
                model.guard(this, step);
            }
        });
    }

    /** Changes how many messages the application has yet to hand to the engine. */
    void addUnsent(int count) {
        unsent += count;
    }

    void sent(Sent message) {
        world.log(
                this,
                message.isRequest() ? "sends request #%d of %d bytes" : "sends #%d of %d bytes",
                message.id,
                message.size);
        if (peer().finished == sent.size()) {
            movedAtNs = world.nowNs();
        }
        message.endOffset = sentBytes() + message.size;
        message.callerWaits = message.isRequest();
        callsOpen += message.isRequest() ? 1 : 0;
        sent.add(message);
        end.workload.progressed();
    }

    /** Checks a call's outcome: its reply, or null if it has none. */
    void callEnded(Sent request, Message reply) {
        world.log(this, reply == null ? "gets no reply to #%d" : "gets the reply to #%d", request.id, 0);
        if (!request.callerWaits) {
            world.violation(this, "the call with " + request + " ended twice");
        }
        request.callerWaits = false;
        callsOpen--;
        callEndedAtNs = world.nowNs();
        answersOnTheWay -= request.answered ? 1 : 0;
        if (reply != null) {
            repliesTaken++;
            if (!request.answered || reply.segment().mismatch(request.reply()) >= 0) {
                world.violation(this, "the reply to " + request + " is another's, or damaged");
            }
        }
        end.workload.progressed();
    }

    /** Says how many messages the reader is sure to wait for and finish with. Without a reader, that is none. */
    void wants(int count) {
        wanted = count;
    }

    /** Checks the next message, and returns its record. */
    Sent received(Message message) {
        while (received < nextDue() && !peer().sent.get(received).matches(message)) {
            finishedBytes += peer().sent.get(received++).size;
            finished++;
        }
        if (received == peer().sent.size()) {
            throw new AssertionError("a message came that was not sent");
        }
        Sent expected = peer().sent.get(received++);
        world.log(this, "receives #%d of %d bytes", expected.id, message.size());
        if (!expected.matches(message)) {
            world.violation(this, "what came is not " + expected);
        }
        end.workload.progressed();
        return expected;
    }

    /** Returns the index of the next message that this end must be given. */
    private int nextDue() {
        int next = received;
        while (next < peer().sent.size() && peer().sent.get(next).isOptional(world.nowNs())) {
            next++;
        }
        return next;
    }

    void answered(Sent request) {
        world.log(this, "answers #%d with %d bytes", request.id, request.replySize);
        request.answered = true;
        peer().answersOnTheWay += request.callerWaits ? 1 : 0;
        replyBytes += request.replySize;
        awaitedReplyBytes += request.callerWaits ? request.replySize : 0;
    }

    void finishedWith(Sent message) {
        end.beforeFinishing();
        finished++;
        finishedBytes += message.size;
        peer().movedAtNs = world.nowNs();
        end.workload.progressed();
    }

    int sentCount() {
        return sent.size();
    }

    int receivedCount() {
        return received;
    }

    int repliesTaken() {
        return repliesTaken;
    }

    long sentBytes() {
        return sent.isEmpty() ? 0 : sent.getLast().endOffset;
    }

    long replyBytes() {
        return replyBytes;
    }

    /** Leaves out the replies that the engine need not have written, because their calls were over. */
    long awaitedReplyBytes() {
        return awaitedReplyBytes;
    }

    /** Returns the payload of the peer's requests that the engine may have dropped unseen, because their callers have gone. */
    long droppableBytes() {
        return peer().sent.stream()
                .skip(received)
                .filter(request -> request.isOptional(world.nowNs()))
                .mapToLong(request -> request.size)
                .sum();
    }

    long finishedBytes() {
        return finishedBytes;
    }

    long bytesBehindFirstUnconfirmed() {
        long confirmed = api.confirmed();
        return confirmed >= sent.size() ? 0 : sentBytes() - sent.get((int) confirmed).endOffset;
    }

    /** Returns whether this end has had something to send that the peer's application had not finished with. */
    boolean wasBusySince(long timeNs) {
        return unsent > 0
                || callsOpen > 0
                || peer().finished < sent.size()
                || Math.max(movedAtNs, callEndedAtNs) >= timeNs;
    }

    boolean isStuckSince(long timeNs) {
        return peer().finished < sent.size() && movedAtNs <= timeNs;
    }

    /** Returns whether this end's reader stops for good before it has finished with all that is meant for it. */
    boolean stalls() {
        return wanted < ALL && wanted < peer().sent.size() + peer().unsent;
    }

    /** Returns what must still happen to the messages and calls of this end, or null if nothing must. */
    String owed() {
        RudeStream reader = peer();
        if (end.hasFailed()) {
            return end.hasEnded() ? null : "its connection has failed, and has not ended";
        } else if (answersOnTheWay > 0) {
            return "replies were sent and have not come";
        } else if (reader.nextDue() < Math.min(sent.size(), reader.wanted)) {
            return "its peer's reader waits for the next message";
        } else if (unsent > 0 && sent.size() < reader.wanted) {
            return "it may not send, though its peer's reader waits";
        } else if (reader.finished < Math.min(reader.received, reader.wanted)) {
            return "its peer cannot answer a request that it has kept";
        } else if (callsOpen > 0 && reader.wanted == ALL) {
            return "a call has not been answered";
        } else if (api.confirmed() < reader.received) {
            return "messages that arrived are not confirmed";
        }
        return null;
    }

    String describe() {
        return this + ": " + owed() + " (" + unsent + " unsent, " + sent.size() + " sent, " + peer().received
                + " received, " + callsOpen + " calls open)";
    }

    void verify() {
        if (api.confirmed() > sent.size()) {
            world.violation(
                    this, api.confirmed() + " count as confirmed, of " + sent.size() + " messages and requests");
        }
    }

    @Override
    public String toString() {
        return end + "." + id;
    }
}
