package dev.hawser.tests.sim;

import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.testkit.sim.os.World;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** One direction of one stream: messages arrive once, whole and in order, and a clean end means that all did. Only a request whose call fails may be left out. */
final class Flow {
    /** Well under the default heartbeat, which would otherwise hide a lost wake-up. */
    private static final long PATIENCE_NS = 1_000_000_000;

    private static final long PATIENCE_PER_BYTE_NS = 20_000;

    /** A message that the sender's node took. */
    record Sent(long id, int size, boolean request, long timeNs) {
        MemorySegment payload() {
            return Payloads.of(id, size);
        }

        boolean matches(Message message) {
            return message.segment().mismatch(payload()) < 0 && message.expectsReply() == request;
        }

        MemorySegment reply() {
            return Payloads.of(~id, size / 2);
        }
    }

    private final Link link;
    private final World world;
    private final String name;
    private final List<Sent> sent = new ArrayList<>();
    private final Set<Sent> leftOut = new HashSet<>();
    private final Set<Sent> unanswered = new HashSet<>();
    private int received;
    private int confirmed;
    private long lastArrivalNs;
    private boolean outputEnded;
    private boolean inputEnded;
    private boolean clean;

    Flow(Link link, String name) {
        this.link = link;
        this.world = link.model.world;
        this.name = name;
    }

    Sent draft(int size, boolean request) {
        return new Sent(link.model.newId(), size, request, world.nowNs());
    }

    void sent(Sent message) {
        world.log(this, "message %d sent, of %d bytes", sent.size(), message.size);
        sent.add(message);
    }

    int sentCount() {
        return sent.size();
    }

    long bytesOnTheWay() {
        return sent.subList(received, sent.size()).stream()
                .mapToLong(Sent::size)
                .sum();
    }

    int receivedCount() {
        return received;
    }

    /** Notes that the sender was told that the peer's node has its first so many messages. */
    void confirmed(int count) {
        confirmed = Math.max(confirmed, count);
    }

    void endOutput() {
        outputEnded = true;
    }

    /** Checks the next message and returns its record, or null. An eager reader is one that never made it wait. */
    Sent received(Message message, boolean eager) {
        world.log(this, "message %d received, of %d bytes", received, message.size());
        while (received < sent.size()
                && sent.get(received).request
                && !sent.get(received).matches(message)) {
            leaveOutNext();
        }
        if (inputEnded || received == sent.size()) {
            world.violation(this, inputEnded ? "a message came after the end" : "a message came that was not sent");
            return null;
        }
        Sent expected = sent.get(received++);
        if (!expected.matches(message)) {
            world.violation(this, "message " + (received - 1) + " is not " + expected);
        }
        long waitedNs = world.nowNs() - Math.max(lastArrivalNs, expected.timeNs);
        if (eager && link.isPrompt() && waitedNs > PATIENCE_NS + link.largestMessage() * PATIENCE_PER_BYTE_NS) {
            world.violation(this, "stalled for " + Duration.ofNanos(waitedNs) + " with nothing in its way");
        }
        lastArrivalNs = world.nowNs();
        return expected;
    }

    private void leaveOutRequestsUpTo(int count) {
        while (received < count && sent.get(received).request) {
            leaveOutNext();
        }
    }

    private void leaveOutNext() {
        Sent request = sent.get(received++);
        if (world.nowNs() < request.timeNs + Sender.CALL_TIMEOUT.toNanos()) {
            leftOut.add(request);
        }
    }

    /** Returns whether a request was passed over while it still had time, which only its cancellation or a refusal excuses. */
    boolean wasLeftOut(Sent request) {
        return leftOut.contains(request);
    }

    void leaveUnanswered(Sent request) {
        unanswered.add(request);
    }

    boolean wasLeftUnanswered(Sent request) {
        return unanswered.contains(request);
    }

    void endInput(HawserException error) {
        world.log(this, error == null ? "ends cleanly" : "ends with", error);
        inputEnded = true;
        clean = error == null;
        leaveOutRequestsUpTo(sent.size());
        if (clean && received < sent.size()) {
            world.violation(this, "ended cleanly after " + received + " of " + sent.size() + " messages");
        }
        if (clean && !outputEnded) {
            world.violation(this, "ended cleanly, though its sender never ended it");
        }
    }

    boolean endedCleanly() {
        return clean;
    }

    /** Checks, for a reader that took all it was given, that it got whatever the sender was told had arrived. */
    void verifyConfirmed() {
        leaveOutRequestsUpTo(confirmed);
        if (received < confirmed) {
            world.violation(this, confirmed + " messages were confirmed, and " + received + " arrived");
        }
    }

    @Override
    public String toString() {
        return name;
    }
}
