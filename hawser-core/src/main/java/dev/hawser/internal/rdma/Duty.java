package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.AccessFlags;
import dev.hawser.internal.fabric.DeviceInfo;
import dev.hawser.internal.fabric.OneSided;

/**
 * What a queue pair is for. One-sided work has its own, one for each direction, because an access that is refused or
 * revoked ends the queue pair that it came through.
 */
public enum Duty {
    /** SENDs both ways, and no remote access. */
    MESSAGES,
    /** The same on another program's wire, where nothing is ever sent again. A SEND that finds no receive is retried for ever, so its user needs a deadline.
     */
    FOREIGN,
    /** Issues READs and WRITEs. It dials, so on iWARP it may send first. */
    BORROWING,
    /** Serves them, from ranges that are registered in a domain of its own. */
    LENDING,
    /** Serves them through windows, in the shared domain. */
    LENDING_WINDOWS;

    /** {@code reads} is how many READs both devices allow at once. */
    OneSided oneSided(DeviceInfo device, int reads) {
        return switch (this) {
            case MESSAGES, FOREIGN -> OneSided.NONE;
            case BORROWING -> new OneSided(device.iwarp() ? AccessFlags.REMOTE_WRITE : 0, 0, reads);
            case LENDING, LENDING_WINDOWS -> new OneSided(AccessFlags.REMOTE_READ | AccessFlags.REMOTE_WRITE, reads, 0);
        };
    }

    /** Hawser's credits rule out receiver-not-ready, so there it is a peer's fault. 7 is endless. */
    int rnrRetries() {
        return this == FOREIGN ? 7 : 6;
    }

    /** Whether completions still count during the drain: only they tell what arrived, and why the rest did not. */
    boolean reportsWhileClosing() {
        return this == FOREIGN;
    }

    /** Whether its user signals every send, so that the drain needs no marker. */
    boolean signalsEverySend() {
        return this == FOREIGN;
    }

    boolean isOneSided() {
        return this == BORROWING || lends();
    }

    boolean lends() {
        return this == LENDING || this == LENDING_WINDOWS;
    }

    /** Returns how many READs this end could have under way. */
    int reads(DeviceInfo device) {
        return switch (this) {
            case MESSAGES, FOREIGN -> 0;
            case BORROWING -> Math.min(device.maxReadsIssued(), QueuePair.SEND_DEPTH);
            case LENDING, LENDING_WINDOWS -> Math.min(device.maxReadsServed(), QueuePair.SEND_DEPTH);
        };
    }

    /**
     * A region's remote key is good on every queue pair of its domain, so whatever needs one gets a domain to itself:
     * lending without windows, and on iWARP the destination of a READ.
     */
    boolean needsOwnDomain(DeviceInfo device) {
        return switch (this) {
            case MESSAGES, FOREIGN, LENDING_WINDOWS -> false;
            case BORROWING -> device.iwarp();
            case LENDING -> true;
        };
    }
}
