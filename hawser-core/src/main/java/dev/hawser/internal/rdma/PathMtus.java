package dev.hawser.internal.rdma;

import dev.hawser.internal.loop.Loop;
import java.net.InetAddress;
import java.util.LinkedHashMap;
import java.util.SequencedMap;

/** The MTUs that a loop's probes have found on narrow paths, so that only the first connection waits to find each. */
public final class PathMtus {
    /** As long as Linux remembers a path's MTU. */
    private static final long KEEP_NS = 600_000_000_000L;

    private static final int MAX_PATHS = 1024;

    private record Ends(InetAddress local, InetAddress remote) {}

    private record Finding(int mtu, long untilNs) {}

    private final Loop loop;
    private final SequencedMap<Ends, Finding> findings = new LinkedHashMap<>();

    PathMtus(Loop loop) {
        this.loop = loop;
    }

    /** Returns the largest MTU that is worth trying. */
    public int ceiling(InetAddress local, InetAddress remote) {
        Finding finding = findings.get(new Ends(local, remote));
        return finding != null && loop.nowNs() < finding.untilNs() ? finding.mtu() : LocalPort.MAX_MTU;
    }

    /** Notes an MTU that has crossed where a larger one did not. */
    public void learn(InetAddress local, InetAddress remote, int mtu) {
        findings.putLast(new Ends(local, remote), new Finding(mtu, loop.nowNs() + KEEP_NS));
        if (findings.size() > MAX_PATHS) {
            findings.pollFirstEntry();
        }
    }
}
