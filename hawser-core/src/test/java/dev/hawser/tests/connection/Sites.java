package dev.hawser.tests.connection;

import dev.hawser.Peer;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Rig;
import java.util.List;

/** Two addresses for the two ends of named links, whose ports nothing else on the machine uses. */
record Sites(String east, String west) {
    static Sites of(Medium medium) {
        String loopback = "127.77." + ProcessHandle.current().pid() % 250 + ".";
        return medium != Medium.RDMA
                ? new Sites(loopback + 1, loopback + 2)
                : new Sites(Rig.serverAddress(), Rig.clientAddress());
    }

    /** West's port is its own, because a real rig may have only one address. */
    List<Peer.Route> routes(boolean atEast, int port) {
        String eastEnd = east + ":" + port;
        String westEnd = west + ":" + (port + 5000);
        return List.of(atEast ? new Peer.Route(eastEnd, westEnd) : new Peer.Route(westEnd, eastEnd));
    }
}
