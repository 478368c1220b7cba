package dev.hawser.tests.sim;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** One connection as the model sees it: its two ends, and the flows of its streams. */
final class Link {
    private record Direction(int stream, boolean fromDialer) {}

    final Model model;
    /** How many streams both ends use. Each end runs its script on every one. */
    final int streams;

    /** The named link that it belongs to, or null. */
    final Bond bond;

    /** Whether it is the idle connection with which a named link ends a run, and so stays until that is deleted. */
    final boolean rests;

    /** Whether its ends use each other's memory. */
    final boolean lends;

    private final String name;
    private final long begunNs;
    private final Map<Direction, Flow> flows = new LinkedHashMap<>();
    private final List<End> ends = new ArrayList<>(2);

    Link(Model model, int number, long begunNs, Bond bond) {
        this.bond = bond;
        this.rests = bond != null && bond.isResting();
        this.lends = bond == null && model.transfers > 0;
        this.model = model;
        this.name = "link" + number;
        this.begunNs = begunNs;
        this.streams = 1 + model.world.random().nextInt(model.maxStreams);
    }

    Flow flow(int stream, boolean fromDialer) {
        return flows.computeIfAbsent(
                new Direction(stream, fromDialer),
                _ -> new Flow(this, name + (fromDialer ? ".out" : ".back") + stream));
    }

    void join(End end) {
        if (end(end.dialer) != null) {
            model.world.violation(this, "one end was handed over twice");
        }
        ends.add(end);
    }

    /** Returns one end, or null if its application has not been given it. */
    End end(boolean dialer) {
        for (End end : ends) {
            if (end.dialer == dialer) {
                return end;
            }
        }
        return null;
    }

    /** Returns whether a fault may have ended it. */
    boolean isExcused() {
        return (model.brokenSince(begunNs) && !model.spares(this))
                || (bond != null && ends.size() < 2 && (bond.deletedSince(begunNs) || mayHaveLostTheTie()));
    }

    /** Where RDMA is not even tried, nothing follows the hellos, so one end can come up on what the other has dropped. */
    private boolean mayHaveLostTheTie() {
        return ends.stream()
                .anyMatch(end ->
                        end.connection.transport().fallbackReason().orElse("").endsWith("option is tcp"));
    }

    /** Returns whether both ends report at least so many RDMA paths. */
    boolean isOnRails(int rails) {
        return ends.size() == 2 && ends.stream().allMatch(end -> end.rails() >= rails);
    }

    /** Returns whether no fault can have held it up. */
    boolean isPrompt() {
        return !model.slowSince(begunNs);
    }

    /** Returns whether it has no reason at all to end before both applications are done with it. */
    boolean isUndisturbed() {
        return !isExcused() && ends.stream().noneMatch(End::leftEarly);
    }

    /** Returns whether one end was aborted so early that the other's handshake never finished. */
    boolean wasAbortedHalfOpen() {
        return ends.size() == 1 && ends.getFirst().aborted();
    }

    int largestMessage() {
        return ends.stream().mapToInt(end -> end.script.maxSize()).max().orElse(0);
    }

    /** Checks the outcome, once both ends are over. */
    void verify() {
        if (ends.size() < 2 && !isExcused() && !wasAbortedHalfOpen()) {
            model.world.violation(this, "only one end was established");
        }
        for (End end : ends) {
            End peer = end(!end.dialer);
            if (lends) {
                end.lending.verify();
            }
            if (!end.leftEarly() && !end.process().isDead()) {
                end.inbound().forEach(Flow::verifyConfirmed);
            }
            boolean closedAlone = peer != null && !peer.leftEarly() && !end.aborted() && isPrompt();
            if (isUndisturbed() || closedAlone) {
                if (end.error() != null) {
                    model.world.violation(end, "failed for no reason: " + end.error());
                }
                if (!end.outbound().stream().allMatch(Flow::endedCleanly)) {
                    model.world.violation(end, "its peer saw no clean end");
                }
            }
        }
    }

    @Override
    public String toString() {
        return name;
    }
}
