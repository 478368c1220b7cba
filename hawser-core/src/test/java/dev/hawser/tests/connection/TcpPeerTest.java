package dev.hawser.tests.connection;

import dev.hawser.tests.support.Medium;

class TcpPeerTest extends PeerSuite {
    @Override
    Medium medium() {
        return Medium.TCP;
    }
}
