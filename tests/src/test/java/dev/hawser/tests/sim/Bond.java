package dev.hawser.tests.sim;

import java.net.InetSocketAddress;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** A named link as the model sees it. Each of its two sides is a succession of {@link Partner}s. */
final class Bond {
    static final int PORT = 7788;

    final Cluster cluster;
    final String name;
    private final int port;
    private final Supplier<Script> scripts;
    private final Member[] members;
    private final Partner[] partners = new Partner[2];
    private int started;
    private long deletedNs = -1;
    private boolean resting;

    Bond(Cluster cluster, String name, Member first, Member second, int port, Supplier<Script> scripts) {
        this.cluster = cluster;
        this.name = name;
        this.port = port;
        this.scripts = scripts;
        this.members = new Member[] {first, second};
    }

    /** Gives both ends of the first connection a script, and leaves later connections idle. */
    static Supplier<Script> once(Script script) {
        int[] left = {2};
        return () -> left[0]-- > 0 ? script : Script.IDLE;
    }

    /** Starts one side, in a new process if its last one has gone. */
    Partner start(int side) {
        members[side] = cluster.revived(members[side]);
        partners[side] = new Partner(this, members[side], ++started, addresses(side), addresses(1 - side));
        return partners[side];
    }

    Bond startBoth() {
        start(0);
        start(1);
        return this;
    }

    /** Starts each side that is not there, once what was there before has gone. */
    void revive() {
        for (int side = 0; side < 2; side++) {
            if (partners[side] == null || partners[side].isGone()) {
                start(side);
            }
        }
    }

    /** Returns one side's latest partner, or null. */
    Partner side(int side) {
        return partners[side];
    }

    /** Returns whether both sides hold the same living connection. */
    boolean isUp() {
        End first = partners[0] == null ? null : partners[0].end();
        End second = partners[1] == null ? null : partners[1].end();
        return first != null && second != null && first.link == second.link && !first.isOver() && !second.isOver();
    }

    /** Leaves all further connections idle, so that the run can end. */
    void rest() {
        resting = true;
    }

    boolean isResting() {
        return resting;
    }

    Script nextScript() {
        return scripts.get();
    }

    void deleted() {
        deletedNs = cluster.world.nowNs();
    }

    boolean deletedSince(long timeNs) {
        return deletedNs >= timeNs;
    }

    private List<InetSocketAddress> addresses(int side) {
        return IntStream.range(0, Math.min(members[0].host.rails(), members[1].host.rails()))
                .mapToObj(rail -> new InetSocketAddress(members[side].host.address(rail), port))
                .toList();
    }
}
