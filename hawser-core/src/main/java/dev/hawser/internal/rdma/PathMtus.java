package dev.hawser.internal.rdma;

import dev.hawser.internal.loop.Loop;
import java.net.InetAddress;
import java.util.LinkedHashMap;
import java.util.SequencedMap;

/**
 * The MTUs that a loop's probes have found on network paths that carry less than the port's MTU. Only the first
 * connection between two addresses then has to wait for the search.
 */
public final class PathMtus {
    /** Ten minutes, which is as long as Linux remembers a path's MTU. */
    private static final long KEEP_NS = 600_000_000_000L;

    private static final int MAX_PATHS = 1024;

    private record AddressPair(InetAddress local, InetAddress remote) {}

    private record Finding(int mtu, long untilNs) {}

    private final Loop loop;
    private final SequencedMap<AddressPair, Finding> findings = new LinkedHashMap<>();

    PathMtus(Loop loop) {
        this.loop = loop;
    }

    /** Returns the largest MTU that is worth trying. */
    public int ceiling(InetAddress local, InetAddress remote) {
        Finding finding = findings.get(new AddressPair(local, remote));
        return finding != null && loop.nowNs() < finding.untilNs() ? finding.mtu() : LocalPort.MAX_MTU;
    }

    /** Records that a probe of this MTU reached the peer after a larger one did not. */
    public void learn(InetAddress local, InetAddress remote, int mtu) {
        findings.putLast(new AddressPair(local, remote), new Finding(mtu, loop.nowNs() + KEEP_NS));
        if (findings.size() > MAX_PATHS) {
            findings.pollFirstEntry();
        }
    }
}
